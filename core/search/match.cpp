#include "core/search/match.h"

#include <algorithm>

namespace rayfit {
namespace {

/// A piece that its whole CT constrains has few places to be, so chance makes less of it.
bool stands_out(const Evidence& match, double significance, double by) {
  return significance >= (match.is_constrained ? by / 2 : by);
}

}  // namespace

Evidence measure_match(Evaluator& evaluator, const Rigid& pose) {
  return match_of(evaluator, evaluator.scores_by_view(kJudging, pose));
}

Evidence match_of(const Evaluator& evaluator, std::span<const Score> by_view) {
  Evidence evidence{.is_constrained = evaluator.pyramid().model().options().is_constrained};
  Score total;
  for (const Score& score : by_view) {
    evidence.views.push_back(
        {evaluator.views()[evidence.views.size()].name, share(score), significance_of(score), score.support});
    add_score(total, score, 1);
  }
  evidence.match = share(total);
  evidence.significance = significance_of(total) / std::sqrt(views_per_direction(evaluator.views()));
  evidence.has_parallax = evaluator.pyramid().has_parallax();
  evidence.is_metal = evaluator.pyramid().model().volume().material == Material::metal;
  evidence.pixel_mm = evaluator.pixel_mm(kJudging);
  return evidence;
}

bool correct_polarities(Pyramid& pyramid, const Evidence& match) {
  bool turned = false;
  for (int i = 0; i < std::ssize(match.views); ++i) {
    View view = pyramid.views()[i];
    if (!view.polarity_is_guess || match.views[i].match >= 0) continue;
    view.intensity = resolve_intensity(*(view.specimen ? view.specimen : view.image), opposite(view.intensity.polarity),
                                       view.log_is_guess ? std::nullopt : std::optional(view.intensity.log));
    pyramid.set_view(i, std::move(view));
    turned = true;
  }
  return turned;
}

bool is_plausible(const Evidence& match) { return stands_out(match, match.significance, 6); }
bool is_promising(const Evidence& match) { return stands_out(match, match.significance, 9); }
bool is_convincing(const Evidence& match) { return stands_out(match, match.significance, 11); }
bool is_decisive(const Evidence& match) { return stands_out(match, match.significance, 17); }
bool is_in_contention(double ratio) { return !(ratio <= 0.8); }

bool is_sharp(const Uncertainty& within, bool depth_is_weak, double pixel_mm) {
  return std::max(within.across_mm, depth_is_weak ? 0 : within.depth_mm) <= scaled_mm(1.5, pixel_mm) &&
         within.worst_degrees <= 3;
}

bool is_settled(const Evidence& evidence, bool views_may_disagree) {
  if (is_in_contention(evidence.rival_ratio) ||
      !(evidence.mirror_ratio <= 0.9 || evidence.mirror_lead >= 2 || evidence.is_beyond_mirror()))
    return false;
  const auto mm = [&](double limit) { return scaled_mm(limit, evidence.pixel_mm); };
  // No rigid pose suits all views of a body that has deformed where it matters.
  const NonRigidResidual residual = evidence.non_rigid.value_or(NonRigidResidual{});
  const bool has_deformed = (residual.unmatched || (residual.gain > 0.08 && residual.most_mm > mm(2))) &&
                            residual.at_targets_mm.value_or(HUGE_VAL) > mm(1);
  if (is_convincing(evidence) && (has_deformed || views_may_disagree)) return true;

  const bool is_confirmed = is_promising(evidence) && stands_out(evidence, evidence.fine_significance, 12.5) &&
                            !residual.unmatched && residual.gain < 0.04;
  // One view may have caught a neighbouring bone.
  const auto agrees = [&](const ViewEvidence& view) {
    return stands_out(evidence, view.significance, 7.5) && (view.residual_gain <= 0.15 || view.residual_mm <= mm(0.5));
  };
  // The search for faint bone mutes clutter, which often sharpens an optimum.
  const bool is_fixed =
      is_sharp(evidence.uncertainty.value_or(Uncertainty{}), evidence.depth_is_weak, evidence.pixel_mm) &&
      evidence.stop == Stop::converged && !evidence.is_on_bound;
  return (is_convincing(evidence) || is_confirmed) && is_fixed && std::ranges::all_of(evidence.views, agrees);
}

}  // namespace rayfit
