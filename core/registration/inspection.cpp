#include "core/registration/inspection.h"

#include <cmath>

#include "core/registration/metal.h"
#include "core/registration/rivals.h"
#include "core/registration/uncertainty.h"
#include "core/search/search.h"
#include "core/verdict/verdict.h"

namespace rayfit {
namespace {

/// Adds how far each of several views pulls away from their common pose.
void measure_pulls(const SearchSpace& space, const Rigid& pose, Evidence& evidence) {
  const Evaluator& evaluator = space.evaluator;
  if (evaluator.view_count() < 2) return;
  for (const Candidate& alone : fit_views_alone(space, kMiddle, pose)) {
    ViewEvidence& own = evidence.views[*alone.only_view];
    own.residual_mm = projection_distance(pose, alone.pose, evaluator.shape(), evaluator.views(alone.only_view));
    const double together = merit_of(own.match * own.coverage, own.coverage, evidence.has_parallax);
    own.residual_gain = alone.value > 0 ? 1 - std::max(0.0, together) / alone.value : 0;
  }
}

std::optional<Rival> better_with_axes_free(const SearchSpace& space, const Rigid& pose, const Evidence& evidence) {
  if (!space.motion.locks_axes()) return std::nullopt;
  const Motion unlocked(space.evaluator.shape());
  const Candidate freed = narrow({space.evaluator, unlocked, space.random}, {1, 1, 1}, {{pose}})[0];
  if (freed.value <= evidence.value() || !is_distinct(space.evaluator, pose, freed.pose)) return std::nullopt;
  return as_rival(freed, pose, evidence, space.evaluator.shape());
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

Candidates fit_views_alone(const SearchSpace& space, int first_level, const Rigid& pose) {
  Candidates starts;
  for (int view = 0; view < space.evaluator.view_count(); ++view) starts.push_back({.pose = pose, .only_view = view});
  return optimise_through_levels(space, first_level, starts);
}

void weigh_mirror_image(const SearchSpace& space, const Rigid& pose, const Candidate& mirror_image,
                        Evidence& evidence) {
  const ObjectLog::Stage stage(space.evaluator.log(), "verdict");
  evidence.mirror_ratio = mirror_image.value / evidence.value();
  evidence.is_symmetric =
      evidence.is_metal && maps_onto_itself(space.evaluator.pyramid().model(), pose.inverse() * mirror_image.pose);
  if (needs_mirror_lead(evidence)) evidence.mirror_lead = lead_over(space, pose, mirror_image.pose);
}

Evidence inspect(const SearchSpace& space, const Rigid& pose, const std::optional<CameraRefinement>& cameras,
                 const std::optional<Vec3>& target) {
  Evaluator& evaluator = space.evaluator;
  const ObjectLog::Stage stage(evaluator.log(), "verdict");
  Evidence evidence = measure_match(evaluator, pose);
  evidence.is_on_bound = space.motion.is_at_bound(pose);
  evidence.depth_is_weak = cameras || !evidence.has_parallax;
  if (!is_plausible(evidence)) return evidence;
  measure_pulls(space, pose, evidence);
  const Vec3 centre = pose * target.value_or(evaluator.shape().centroid);
  Mat6 covariance = views_per_direction(evaluator.views()) * pose_covariance(space, pose, centre);
  if (cameras) covariance += cameras->covariance_about(centre);
  if (!evidence.has_parallax) covariance.topLeftCorner<3, 3>() += magnification_covariance(evaluator, centre);
  evidence.uncertainty = intervals_of(covariance, centre, evaluator.views()[0].camera);
  evidence.with_axes_free = better_with_axes_free(space, pose, evidence);
  return evidence;
}

}  // namespace rayfit
