#include "core/verdict/verdict.h"

#include <fmt/format.h>

#include <algorithm>

namespace rayfit {
namespace {

// docs/verdict.md gives the meaning of these limits.
constexpr double kPlausibleSignificance = 6;
constexpr double kPromisingSignificance = 9;
constexpr double kTrustedSignificance = 11;
constexpr double kTrustedViewSignificance = 7.5;
constexpr double kDecisiveSignificance = 17;
constexpr double kTrustedMatch = 0.12;
constexpr double kLeastCoverage = 5;
constexpr double kRivalRatio = 0.8;
constexpr double kMirrorRatio = 0.9;
constexpr double kMirrorLead = 2;
constexpr double kPullMm = 0.5;
constexpr double kPullGain = 0.15;
constexpr double kWidestMm = 1.5;
constexpr double kWidestDegrees = 3;

class Reasons : public std::vector<Reason> {
 public:
  template <class... Arguments>
  void add(ReasonCode code, fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    push_back({code, fmt::format(text, std::forward<Arguments>(arguments)...)});
  }
};

/// Limits in mm are for human anatomy. They shrink for a small animal's, or for lengths that are not in mm at all.
double scaled_mm(double limit_mm, const Evidence& evidence) {
  constexpr double kFinestUsualPixelMm = 0.25;
  return evidence.pixel_mm > 0 ? limit_mm * std::min(1.0, evidence.pixel_mm / kFinestUsualPixelMm) : limit_mm;
}

void doubt_the_limits(const Evidence& evidence, Reasons& doubts) {
  if (evidence.camera_is_on_bound)
    doubts.add(ReasonCode::camera_on_bound, "A camera would have to move beyond its bounds.");
  if (const std::optional<Rival>& freed = evidence.with_axes_free) {
    doubts.add(
        ReasonCode::locked_axes,
        "The locked axes hide an error: with all six free, a pose {:.1f} degrees and {:.1f} mm away fits better.",
        freed->degrees, freed->distance_mm);
  }
  if (evidence.is_on_bound)
    doubts.add(ReasonCode::on_bound, "The pose lies on a bound of its motion, so a better one may lie beyond.");
}

void doubt_the_match(const Evidence& evidence, Reasons& doubts) {
  for (const ViewEvidence& view : evidence.views) {
    if (evidence.views.size() == 1) break;
    if (!(view.significance >= kTrustedViewSignificance)) {
      doubts.add(ReasonCode::weak_view,
                 "View '{}' does not bear the pose out ({:.1f} standard deviations above chance).", view.name,
                 view.significance);
    }
    if (!(view.pull_mm <= scaled_mm(kPullMm, evidence) || view.pull_gain <= kPullGain)) {
      doubts.add(
          ReasonCode::views_disagree,
          "The views disagree: '{}' alone would move the object by {:.1f} mm. If the calibration is only nominal, try "
          "--refine-cameras.",
          view.name, view.pull_mm);
    }
  }
  if (!(evidence.significance >= kTrustedSignificance && evidence.match >= kTrustedMatch)) {
    doubts.add(ReasonCode::weak_match,
               "The match is weak: {:.0f}% of the edges agree, {:.1f} standard deviations above chance.",
               100 * evidence.match, evidence.significance);
  }
}

void doubt_the_optimum(const Evidence& evidence, Reasons& doubts) {
  if (is_close_rival(evidence.rival_ratio))
    doubts.add(ReasonCode::close_rival, "A different pose scores {:.0f}% as well.", 100 * evidence.rival_ratio);
  if (evidence.mirror_ratio * kMirrorRatio > 1) {
    doubts.add(ReasonCode::mirrored,
               "The volume's mirror image scores {:.0f}% as well: the volume or the views look mirrored, or this is "
               "the other side's bone.",
               100 * evidence.mirror_ratio);
  } else if (!(evidence.mirror_ratio <= kMirrorRatio || evidence.mirror_lead >= kMirrorLead)) {
    doubts.add(ReasonCode::close_mirror_image,
               "The volume's mirror image scores {:.0f}% as well, so left and right cannot be told apart.",
               100 * evidence.mirror_ratio);
  }
  if (!evidence.has_converged)
    doubts.add(ReasonCode::not_converged, "The refinement ran out of steps while the score was still rising.");
  if (!evidence.uncertainty) return doubts.add(ReasonCode::loose_optimum, "The optimum's sharpness was not measured.");
  const Uncertainty& uncertainty = *evidence.uncertainty;
  const double depth_mm = evidence.depth_is_weak ? 0 : uncertainty.depth_mm;
  const double widest_mm = scaled_mm(kWidestMm, evidence);
  if (!(uncertainty.across_mm <= widest_mm && depth_mm <= widest_mm && uncertainty.worst_degrees <= kWidestDegrees)) {
    doubts.add(ReasonCode::loose_optimum,
               "The optimum is not sharp: the pose is loose by {:.1f} mm and {:.1f} degrees.",
               std::max(uncertainty.across_mm, depth_mm), uncertainty.worst_degrees);
  }
}

}  // namespace

void Judgement::cast_doubt(Reason reason) {
  if (verdict == Verdict::trusted) verdict = Verdict::doubtful;
  std::erase_if(reasons, [](const Reason& given) { return given.code == ReasonCode::checks_passed; });
  reasons.insert(reasons.begin(), std::move(reason));
}

bool Judgement::has(ReasonCode code) const { return std::ranges::count(reasons, code, &Reason::code) > 0; }

std::vector<std::string> Judgement::texts() const {
  std::vector<std::string> all;
  for (const Reason& reason : reasons) all.push_back(reason.text);
  return all;
}

std::vector<std::string> Judgement::codes() const {
  std::vector<std::string> all;
  for (const Reason& reason : reasons) all.push_back(name_of(reason.code));
  return all;
}

bool is_plausible(const Evidence& evidence) { return evidence.significance >= kPlausibleSignificance; }

bool is_promising(const Evidence& evidence) { return evidence.significance >= kPromisingSignificance; }

bool is_decisive(const Evidence& evidence) { return evidence.significance >= kDecisiveSignificance; }

bool is_close_rival(double ratio) { return !(ratio <= kRivalRatio); }

bool needs_mirror_lead(const Evidence& evidence) {
  return !evidence.has_parallax && evidence.mirror_ratio > kMirrorRatio && evidence.mirror_ratio * kMirrorRatio <= 1;
}

std::optional<Reason> doubt_of_plan(const Rigid& planned, const Rigid& found,
                                    const std::optional<Vec3>& unseen_direction) {
  constexpr double kMostDegrees = 10;
  constexpr double kMostMm = 60;
  Vec3 shift = (planned * found.inverse()).translation();
  if (unseen_direction) shift -= shift.dot(*unseen_direction) * *unseen_direction;
  const double turn = degrees_between(planned, found);
  if (turn <= kMostDegrees && shift.norm() <= kMostMm) return std::nullopt;
  return Reason{
      ReasonCode::far_from_plan,
      fmt::format("The patient would be {:.0f} mm and {:.0f} degrees from the plan, which is no set-up error. Check "
                  "the isocentre, the patient's position, and that Gantry Angle is the imaging source's.",
                  shift.norm(), turn)};
}

Judgement judge(const Evidence& evidence) {
  Reasons reasons;
  doubt_the_limits(evidence, reasons);
  if (std::ranges::all_of(evidence.views, [](const ViewEvidence& view) { return view.coverage < kLeastCoverage; })) {
    reasons.add(ReasonCode::blank_picture, "The score is flat: at this pose the DRR or the X-ray is blank.");
    return {Verdict::failed, reasons};
  }
  if (!is_plausible(evidence)) {
    reasons.add(ReasonCode::no_match, "No pose was found that matches better than chance ({:.1f} standard deviations).",
                evidence.significance);
    return {Verdict::failed, reasons};
  }
  doubt_the_match(evidence, reasons);
  doubt_the_optimum(evidence, reasons);
  const Verdict verdict = reasons.empty() ? Verdict::trusted : Verdict::doubtful;
  if (verdict == Verdict::trusted) {
    reasons.add(
        ReasonCode::checks_passed,
        "{:.0f}% of the edges agree, {:.0f} standard deviations above chance. The best rival scores {:.0f}% as well, "
        "and the mirror image {:.0f}%.",
        100 * evidence.match, evidence.significance, 100 * evidence.rival_ratio, 100 * evidence.mirror_ratio);
  }
  if (evidence.depth_is_weak && evidence.uncertainty) {
    reasons.add(ReasonCode::weak_depth,
                "Depth along the beam of '{}' is weak ({:.1f} mm), and the verdict leaves it out.",
                evidence.views[0].name, evidence.uncertainty->depth_mm);
  }
  return {verdict, reasons};
}

}  // namespace rayfit
