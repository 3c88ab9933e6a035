#include "core/verdict/verdict.h"

#include <fmt/format.h>

#include <algorithm>

namespace rayfit {
namespace {

// docs/verdict.md gives the meaning of these limits.
constexpr double kPlausibleSignificance = 6;
constexpr double kPromisingSignificance = 9;
constexpr double kTrustedSignificance = 11;
constexpr double kConfirmingSignificance = 12.5;  // on the finest level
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
constexpr double kHeldShare = 0.5;  // of each limit on significance
constexpr double kMisfitGain = 0.08;
constexpr double kMisfitMm = 1.8;
constexpr double kRefutingLoss = 0.25;
constexpr double kRefutingSignificance = 4;
constexpr double kWidestBentMm = 2.5;
constexpr double kCameraDeviations = 4;

double limit_for(const Evidence& evidence, double significance) {
  return evidence.is_constrained ? kHeldShare * significance : significance;
}

class Reasons : public std::vector<Reason> {
 public:
  template <class... Arguments>
  void add(ReasonCode code, fmt::format_string<Arguments...> text, Arguments&&... arguments) {
    push_back({code, fmt::format(text, std::forward<Arguments>(arguments)...)});
  }
};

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
    if (!(view.significance >= limit_for(evidence, kTrustedViewSignificance))) {
      doubts.add(ReasonCode::weak_view,
                 "View '{}' does not bear the pose out ({:.1f} standard deviations above chance).", view.name,
                 view.significance);
    }
    if (!(view.residual_mm <= scaled_mm(kPullMm, evidence.pixel_mm) || view.residual_gain <= kPullGain)) {
      doubts.add(ReasonCode::views_disagree,
                 "The views disagree: '{}' alone would move the object by {:.1f} mm. If the cameras are taken as exact "
                 "but are not, try --camera nominal.",
                 view.name, view.residual_mm);
    }
  }
  // Fine detail that bears a pose out is evidence that the search had no hand in.
  const bool is_confirmed =
      is_promising(evidence) && evidence.fine_significance >= limit_for(evidence, kConfirmingSignificance);
  if (!((is_confirmed || evidence.significance >= limit_for(evidence, kTrustedSignificance)) &&
        evidence.match >= kTrustedMatch)) {
    doubts.add(ReasonCode::weak_match,
               "The match is weak: {:.0f}% of the edges agree, {:.1f} standard deviations above chance.",
               100 * evidence.match, evidence.significance);
  }
}

void doubt_the_optimum(const Evidence& evidence, Reasons& doubts) {
  for (const Rival& rival : evidence.rivals) {
    if (!rival.is_twin || !is_close_rival(rival.relative_score)) continue;
    doubts.add(ReasonCode::twin_pose,
               "The implant is nearly symmetric. Its twin pose, tilted the other way and {:.0f} degrees off, scores "
               "{:.0f}% as well.",
               rival.degrees, 100 * rival.relative_score);
    break;
  }
  if (is_close_rival(evidence.rival_ratio))
    doubts.add(ReasonCode::close_rival, "A different pose scores {:.0f}% as well.", 100 * evidence.rival_ratio);
  if (evidence.mirror_ratio * kMirrorRatio > 1) {
    doubts.add(ReasonCode::mirrored,
               "The volume's mirror image scores {:.0f}% as well: the volume or the views look mirrored, or this is "
               "the other side's bone.",
               100 * evidence.mirror_ratio);
  } else if (!(evidence.mirror_ratio <= kMirrorRatio || evidence.mirror_lead >= kMirrorLead || evidence.is_symmetric)) {
    doubts.add(ReasonCode::close_mirror_image,
               "The volume's mirror image scores {:.0f}% as well, so left and right cannot be told apart.",
               100 * evidence.mirror_ratio);
  }
  if (!evidence.has_converged)
    doubts.add(ReasonCode::not_converged, "The refinement ran out of steps while the score was still rising.");
  if (evidence.shows_too_little)
    doubts.add(
        ReasonCode::loose_optimum,
        "The views show too little of the bone to tell whether it has bent. Give a \"region\" around what they show.");
  if (!(evidence.deformation_radius_mm <= scaled_mm(kWidestBentMm, evidence.pixel_mm)))
    doubts.add(ReasonCode::loose_optimum, "The pictures leave the bend loose by {:.1f} mm.",
               evidence.deformation_radius_mm);
  if (!evidence.uncertainty) return doubts.add(ReasonCode::loose_optimum, "The optimum's sharpness was not measured.");
  const Uncertainty& uncertainty = *evidence.uncertainty;
  const double depth_mm = evidence.depth_is_weak ? 0 : uncertainty.depth_mm;
  const double widest_mm = scaled_mm(kWidestMm, evidence.pixel_mm);
  if (!(uncertainty.across_mm <= widest_mm && depth_mm <= widest_mm && uncertainty.worst_degrees <= kWidestDegrees)) {
    doubts.add(ReasonCode::loose_optimum,
               "The optimum is not sharp: the pose is loose by {:.1f} mm and {:.1f} degrees.",
               std::max(uncertainty.across_mm, depth_mm), uncertainty.worst_degrees);
  }
}

/// In the words of LPS, which is how a patient's volume lies.
std::string direction_of(const Vec3& move) {
  constexpr std::array kWords{"right", "left", "front", "back", "feet", "head"};
  int axis = 0;
  move.cwiseAbs().maxCoeff(&axis);
  return kWords[2 * axis + (move[axis] > 0 ? 1 : 0)];
}

std::string describe(const NonRigidResidual& non_rigid, double pixel_mm) {
  const bool has_move = has_bent(non_rigid, pixel_mm) && !non_rigid.is_unmatched_at_targets;
  const Vec3 place = has_move ? non_rigid.place : non_rigid.unmatched.value();
  const std::string bone =
      fmt::format("The bone around ({:.0f}, {:.0f}, {:.0f}) in the volume", place.x(), place.y(), place.z());
  if (!has_move) return bone + " is not in the pictures where the pose has it";
  return fmt::format("{} would move by {:.1f} mm, mostly towards the {}", bone, non_rigid.move.norm(),
                     direction_of(non_rigid.move));
}

/// A doubt, or else a remark for a pose that is right where it matters.
std::optional<Reason> weigh_misfit(const Evidence& evidence) {
  if (!evidence.non_rigid || !parts_move(*evidence.non_rigid, evidence.pixel_mm)) return std::nullopt;
  const NonRigidResidual& non_rigid = *evidence.non_rigid;
  const std::string what = describe(non_rigid, evidence.pixel_mm);
  if (non_rigid.at_targets_mm && !non_rigid.is_unmatched_at_targets &&
      *non_rigid.at_targets_mm <= scaled_mm(kMisfitMm, evidence.pixel_mm) / 2) {
    return Reason{ReasonCode::parts_move_elsewhere,
                  fmt::format("The pose holds to {:.1f} mm at the places that the case names, but not everywhere. {}.",
                              *non_rigid.at_targets_mm, what)};
  }
  if (evidence.rigid_value)
    return Reason{ReasonCode::parts_move,
                  fmt::format("The bend does not follow the whole body. {}. Match that part on its own.", what)};
  return Reason{
      ReasonCode::parts_move,
      fmt::format(
          R"(No rigid pose fits: the body has bent, or the pictures are distorted. {}. Try "motion": "bending", or match one part.)",
          what)};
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

double scaled_mm(double limit_mm, double pixel_mm) {
  constexpr double kFinestUsualPixelMm = 0.25;
  return pixel_mm > 0 ? limit_mm * std::min(1.0, pixel_mm / kFinestUsualPixelMm) : limit_mm;
}

bool is_plausible(const Evidence& evidence) {
  return evidence.significance >= limit_for(evidence, kPlausibleSignificance);
}

bool is_promising(const Evidence& evidence) {
  return evidence.significance >= limit_for(evidence, kPromisingSignificance);
}

bool is_decisive(const Evidence& evidence) {
  return evidence.significance >= limit_for(evidence, kDecisiveSignificance);
}

bool is_close_rival(double ratio) { return !(ratio <= kRivalRatio); }

bool needs_mirror_lead(const Evidence& evidence) {
  return !evidence.has_parallax && evidence.mirror_ratio > kMirrorRatio && evidence.mirror_ratio * kMirrorRatio <= 1;
}

bool may_hide_misfit(double gain, double move_mm, double pixel_mm) {
  // The first look sees about a third of a real bend.
  return gain > kMisfitGain / 3.2 && move_mm > scaled_mm(kMisfitMm, pixel_mm) / 3.2;
}

bool fits_poorly(double relative_match, double expected_significance) {
  return relative_match < 0.3 && expected_significance > 4;
}

bool is_unmatched(double relative_match, double expected_significance) {
  return relative_match < 0.15 && expected_significance > kPlausibleSignificance;
}

bool has_bent(const NonRigidResidual& non_rigid, double pixel_mm) {
  // On a coarser level, bone can gain by sliding onto an instrument or an edge of soft tissue.
  if (non_rigid.fine && non_rigid.fine->significance >= kRefutingSignificance && non_rigid.fine->gain < -kRefutingLoss)
    return false;
  const double move = std::max(non_rigid.most_mm, non_rigid.at_targets_mm.value_or(0)) / scaled_mm(kMisfitMm, pixel_mm);
  // A small part gains little, but may move far.
  return (non_rigid.gain > kMisfitGain && move > 1) || (non_rigid.gain > kMisfitGain / 2 && move > 1.7);
}

bool parts_move(const NonRigidResidual& non_rigid, double pixel_mm) {
  return non_rigid.unmatched || has_bent(non_rigid, pixel_mm);
}

bool is_found_but_bent(const Judgement& judgement, const Evidence& evidence) {
  return judgement.has(ReasonCode::parts_move) && evidence.significance >= kTrustedSignificance &&
         !is_close_rival(evidence.rival_ratio) && evidence.mirror_ratio <= kMirrorRatio;
}

std::vector<Reason> doubts_of_camera(const CameraEvidence& camera, bool stands_alone) {
  Reasons doubts;
  if (!(camera.significance >= (stands_alone ? kTrustedSignificance : kPromisingSignificance)))
    doubts.add(ReasonCode::weak_view,
               "View '{}' matches too weakly to fit its camera ({:.1f} standard deviations above chance).", camera.name,
               camera.significance);
  if (is_close_rival(camera.rival_ratio))
    doubts.add(ReasonCode::close_rival, "With its camera free, a different pose scores {:.0f}% as well in '{}'.",
               100 * camera.rival_ratio, camera.name);
  if (camera.is_unknown && !(camera.mirror_ratio <= kMirrorRatio)) {
    doubts.add(ReasonCode::front_or_back,
               "'{}' could as well be mirrored, or taken from the other side: that scores {:.0f}% as well, and moves "
               "the CT's points in the picture by {:.1f} mm.",
               camera.name, 100 * camera.mirror_ratio, camera.mirror_apart_mm);
  } else if (!(camera.mirror_ratio <= (stands_alone ? kMirrorRatio : 1))) {
    doubts.add(ReasonCode::close_mirror_image,
               "With its camera free, the volume's mirror image scores {:.0f}% as well in '{}'.",
               100 * camera.mirror_ratio, camera.name);
  }
  if (!(camera.deviations <= kCameraDeviations))
    doubts.add(ReasonCode::camera_far_off,
               "The camera of '{}' would be further off than a C-arm's can be ({:.0f} standard deviations). If that "
               "may be, try --camera unknown.",
               camera.name, camera.deviations);
  return doubts;
}

std::optional<Reason> doubt_of_plan(const Rigid& planned, const Rigid& found, const Evidence& evidence,
                                    const Vec3& beam) {
  constexpr double kMostDegrees = 10;
  constexpr double kMostMm = 60;
  constexpr double kMostWeakDepthMm = 20;
  const Vec3 shift = (planned * found.inverse()).translation();
  const double depth = evidence.depth_is_weak ? shift.dot(beam) : 0;
  const double distance = (shift - depth * beam).norm();
  const double turn = degrees_between(planned, found);
  if (!(turn <= kMostDegrees && distance <= kMostMm)) {
    return Reason{
        ReasonCode::far_from_plan,
        fmt::format("The patient would be {:.0f} mm and {:.0f} degrees from the plan, which is no set-up error. Check "
                    "the isocentre, the patient's position, and that Gantry Angle is the imaging source's.",
                    distance, turn)};
  }
  if (!evidence.uncertainty || std::abs(depth) <= kMostWeakDepthMm + evidence.uncertainty->depth_mm)
    return std::nullopt;
  return Reason{
      ReasonCode::far_from_plan,
      fmt::format("Along the beam the patient would be {:.0f} mm from the plan. Check the pixel spacing and the "
                  "source's distances, since a wrong scale spoils the other axes too, or add a second image.",
                  std::abs(depth))};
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
  const std::optional<Reason> non_rigid = weigh_misfit(evidence);
  if (non_rigid && non_rigid->code == ReasonCode::parts_move) reasons.push_back(*non_rigid);
  doubt_the_match(evidence, reasons);
  doubt_the_optimum(evidence, reasons);
  const Verdict verdict = reasons.empty() ? Verdict::trusted : Verdict::doubtful;
  if (verdict == Verdict::trusted && evidence.is_constrained) {
    reasons.add(ReasonCode::checks_passed, "{:.0f}% of the edges agree, {:.0f} standard deviations above chance.",
                100 * evidence.match, evidence.significance);
  } else if (verdict == Verdict::trusted) {
    reasons.add(
        ReasonCode::checks_passed,
        "{:.0f}% of the edges agree, {:.0f} standard deviations above chance. The best rival scores {:.0f}% as well, "
        "and the mirror image {:.0f}%.",
        100 * evidence.match, evidence.significance, 100 * evidence.rival_ratio, 100 * evidence.mirror_ratio);
  }
  if (non_rigid && non_rigid->code != ReasonCode::parts_move) reasons.push_back(*non_rigid);
  if (evidence.is_symmetric)
    reasons.add(ReasonCode::symmetric,
                "The implant is its own mirror image, so a mirrored calibration would not show.");
  if (evidence.is_constrained)
    reasons.add(ReasonCode::held_by_whole, "The match of the whole CT has settled which bone this is.");
  if (evidence.depth_is_weak && evidence.uncertainty) {
    reasons.add(ReasonCode::weak_depth,
                "Depth along the beam of '{}' is weak ({:.1f} mm), and the verdict leaves it out.",
                evidence.views[0].name, evidence.uncertainty->depth_mm);
  }
  return {verdict, reasons};
}

}  // namespace rayfit
