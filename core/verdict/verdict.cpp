#include "core/verdict/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace rayfit {
namespace {

// docs/verdict.md gives the meaning of these limits.
constexpr double kPlausibleSignificance = 6;
constexpr double kPromisingSignificance = 9;
constexpr double kTrustedSignificance = 11;
constexpr double kConfirmingSignificance = 12.5;  // on the finest level
constexpr double kTrustedViewSignificance = 7.5;

constexpr double kTrustedMatch = 0.12;
constexpr double kLeastCoverage = 5;
constexpr double kRivalRatio = 0.8;
constexpr double kMirrorRatio = 0.9;
constexpr double kMirrorLead = 2;
constexpr double kResidualMm = 0.5;
constexpr double kResidualGain = 0.15;
constexpr double kWidestMm = 1.5;
constexpr double kWidestDegrees = 3;
constexpr double kConstrainedShare = 0.5;  // of each limit on significance
constexpr double kNonRigidGain = 0.08;
constexpr double kNonRigidMm = 1.8;
constexpr double kRefutingLoss = 0.25;
constexpr double kRefutingSignificance = 4;
constexpr double kWidestDeformationMm = 2.5;
constexpr double kCameraDeviations = 4;

double limit_for(const Evidence& evidence, double significance) {
  return evidence.is_constrained ? kConstrainedShare * significance : significance;
}

bool is_close_rival(double ratio) { return !(ratio <= kRivalRatio); }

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
      doubts.add(ReasonCode::weak_view, "The match in view '{}' is too weak ({:.1f} standard deviations above chance).",
                 view.name, view.significance);
    }
    if (!(view.residual_mm <= scaled_mm(kResidualMm, evidence.pixel_mm) || view.residual_gain <= kResidualGain)) {
      doubts.add(ReasonCode::views_disagree, "The views disagree: '{}' alone would move the object by {:.1f} mm.",
                 view.name, view.residual_mm);
    }
  }
  // Fine detail that bears a pose out is evidence that the search had no hand in.
  const bool is_confirmed = evidence.significance >= limit_for(evidence, kPromisingSignificance) &&
                            evidence.fine_significance >= limit_for(evidence, kConfirmingSignificance);
  if (!((is_confirmed || evidence.significance >= limit_for(evidence, kTrustedSignificance)) &&
        evidence.match >= kTrustedMatch)) {
    doubts.add(ReasonCode::weak_match,
               "The match is weak: {:.0f}% of the edges agree, {:.1f} standard deviations above chance.",
               100 * evidence.match, evidence.significance);
  }
}

void doubt_the_uniqueness(const Evidence& evidence, Reasons& doubts) {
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
}

bool doubt_the_sharpness(const Uncertainty& within, bool depth_is_weak, double pixel_mm, Reasons& doubts) {
  const double depth_mm = depth_is_weak ? 0 : within.depth_mm;
  const double widest_mm = scaled_mm(kWidestMm, pixel_mm);
  if (within.across_mm <= widest_mm && depth_mm <= widest_mm && within.worst_degrees <= kWidestDegrees) return false;
  doubts.add(ReasonCode::loose_optimum,
             "The optimum is not sharp: the pose is uncertain by {:.1f} mm and {:.1f} degrees.",
             std::max(within.across_mm, depth_mm), within.worst_degrees);
  return true;
}

/// Then the verdict covers the pose against the images, and not in the world.
bool has_loose_world(const Evidence& evidence) {
  return std::ranges::any_of(evidence.cameras,
                             [](const CameraEvidence& one) { return one.is_unknown || one.is_nominal; });
}

void doubt_the_precision(const Evidence& evidence, Reasons& doubts) {
  if (evidence.stop == Stop::out_of_steps)
    doubts.add(ReasonCode::not_converged, "The refinement ran out of steps while the score was still rising.");
  if (evidence.stop == Stop::failed)
    doubts.add(ReasonCode::not_converged, "The optimizer failed before it reached an optimum.");
  if (evidence.shows_too_little)
    doubts.add(
        ReasonCode::loose_optimum,
        "The views show too little of the bone to tell whether it has deformed. Match only the region that they show.");
  if (!(evidence.deformation_radius_mm <= scaled_mm(kWidestDeformationMm, evidence.pixel_mm)))
    doubts.add(ReasonCode::loose_optimum, "The deformation is uncertain by {:.1f} mm.", evidence.deformation_radius_mm);
  if (const auto& residual = evidence.non_rigid; residual && !std::isfinite(residual->gain + residual->most_mm))
    doubts.add(ReasonCode::loose_optimum, "Whether the body has deformed could not be measured.");
  if (!evidence.uncertainty) return doubts.add(ReasonCode::loose_optimum, "The optimum's sharpness was not measured.");
  const std::optional<Uncertainty>& held = evidence.with_cameras_held;
  if (held &&
      (doubt_the_sharpness(*held, !evidence.has_parallax || evidence.cameras.empty(), evidence.pixel_mm, doubts) ||
       has_loose_world(evidence)))
    return;
  doubt_the_sharpness(*evidence.uncertainty, evidence.depth_is_weak, evidence.pixel_mm, doubts);
}

/// In the words of LPS, which is how a patient's volume lies.
std::string direction_of(const Vec3& move) {
  constexpr std::array kWords{"right", "left", "front", "back", "feet", "head"};
  int axis = 0;
  move.cwiseAbs().maxCoeff(&axis);
  return kWords[2 * axis + (move[axis] > 0 ? 1 : 0)];
}

std::string describe(const NonRigidResidual& residual, double pixel_mm) {
  const bool has_move = has_deformed(residual, pixel_mm) && !residual.is_unmatched_at_targets;
  const Vec3 place = has_move ? residual.place : residual.unmatched.value();
  const std::string bone =
      fmt::format("The bone around ({:.0f}, {:.0f}, {:.0f}) in the volume", place.x(), place.y(), place.z());
  if (!has_move) return bone + " is not in the images where the pose has it";
  return fmt::format("{} would move by {:.1f} mm, mostly towards the {}", bone, residual.move.norm(),
                     direction_of(residual.move));
}

/// A doubt, or else a remark for a pose that is right where it matters.
std::optional<Reason> weigh_non_rigid(const Evidence& evidence) {
  if (!evidence.non_rigid || !parts_move(*evidence.non_rigid, evidence.pixel_mm)) return std::nullopt;
  const NonRigidResidual& residual = *evidence.non_rigid;
  const std::string what = describe(residual, evidence.pixel_mm);
  if (residual.at_targets_mm && !residual.is_unmatched_at_targets &&
      *residual.at_targets_mm <= scaled_mm(kNonRigidMm, evidence.pixel_mm) / 2) {
    return Reason{ReasonCode::parts_move_elsewhere,
                  fmt::format("The pose holds to {:.1f} mm at the points that the case names, but not everywhere. {}.",
                              *residual.at_targets_mm, what)};
  }
  if (evidence.rigid_value)
    return Reason{ReasonCode::parts_move,
                  fmt::format("The deformation does not follow the whole body. {}. Match that part on its own.", what)};
  return Reason{ReasonCode::parts_move,
                fmt::format(R"(No rigid pose fits: the body has deformed, or the images are distorted. {}.)", what)};
}

void doubt_the_camera(const CameraEvidence& camera, Reasons& doubts) {
  if (!(camera.significance >= (camera.stands_alone ? kTrustedSignificance : kPromisingSignificance)))
    doubts.add(ReasonCode::weak_view,
               "View '{}' matches too weakly to fit its camera ({:.1f} standard deviations above chance).", camera.name,
               camera.significance);
  if (is_close_rival(camera.rival_ratio))
    doubts.add(ReasonCode::close_rival, "With its camera free, a different pose scores {:.0f}% as well in '{}'.",
               100 * camera.rival_ratio, camera.name);
  if (camera.is_unknown && !(camera.mirror_ratio <= kMirrorRatio)) {
    doubts.add(ReasonCode::front_or_back,
               "'{}' could as well be mirrored, or taken from the other side: that scores {:.0f}% as well, and moves "
               "the CT's points in the image by {:.1f} mm.",
               camera.name, 100 * camera.mirror_ratio, camera.mirror_apart_mm);
  } else if (!(camera.mirror_ratio <= (camera.stands_alone ? kMirrorRatio : 1))) {
    doubts.add(ReasonCode::close_mirror_image,
               "With its camera free, the volume's mirror image scores {:.0f}% as well in '{}'.",
               100 * camera.mirror_ratio, camera.name);
  }
  if (!(camera.deviations <= kCameraDeviations))
    doubts.add(ReasonCode::camera_far_off,
               "The camera of '{}' would be further off than a C-arm's can be ({:.0f} standard deviations).",
               camera.name, camera.deviations);
}

/// A correction that no couch would make shows a slip in the inputs, however well the images match. Weak depth has a
/// narrower limit, beyond its interval, since it is the only sign of a wrong scale.
void doubt_the_plan(const PlanOffset& offset, const std::optional<Uncertainty>& within, Reasons& doubts) {
  constexpr double kMostDegrees = 10;
  constexpr double kMostMm = 60;
  constexpr double kMostWeakDepthMm = 20;
  if (!(offset.degrees <= kMostDegrees && offset.mm <= kMostMm)) {
    doubts.add(ReasonCode::far_from_plan,
               "The patient would be {:.0f} mm and {:.0f} degrees from the plan, which is no set-up error. Check "
               "the isocentre, the patient's position, and that Gantry Angle is the imaging source's.",
               offset.mm, offset.degrees);
  } else if (within && !(offset.weak_depth_mm <= kMostWeakDepthMm + within->depth_mm)) {
    doubts.add(ReasonCode::far_from_plan,
               "Along the beam the patient would be {:.0f} mm from the plan. Check the pixel spacing and the "
               "source's distances, since a wrong scale spoils the other axes too, or add a second image.",
               offset.weak_depth_mm);
  }
}

void add_remarks(const Evidence& evidence, Reasons& reasons) {
  if (evidence.is_symmetric)
    reasons.add(ReasonCode::symmetric,
                "The implant is its own mirror image, so a mirrored calibration would not show.");
  if (evidence.is_constrained)
    reasons.add(ReasonCode::held_by_whole, "The match of the whole CT has settled which bone this is.");
  if (evidence.depth_is_weak && evidence.uncertainty && !has_loose_world(evidence)) {
    reasons.add(ReasonCode::weak_depth,
                "Depth along the beam of '{}' is weak ({:.1f} mm), and the verdict leaves it out.",
                evidence.views[0].name, evidence.uncertainty->depth_mm);
  }
  if (std::ranges::any_of(evidence.cameras, &CameraEvidence::is_unknown)) {
    reasons.add(
        ReasonCode::cameras_fitted,
        "The camera was unknown. The images fix where the CT's points fall in them, but hardly the distance from "
        "the source, which trades against the focal length.");
  } else if (has_loose_world(evidence)) {
    reasons.add(
        ReasonCode::cameras_fitted,
        "The cameras were self-calibrated. The verdict covers where the CT lies against the images; its pose in "
        "the world is no surer than the cameras were.");
  } else if (!evidence.cameras.empty()) {
    reasons.add(ReasonCode::cameras_fitted, "The distortion was fitted along with the pose.");
  }
}

Judgement weigh_measures(const Evidence& evidence) {
  if (evidence.views.empty()) return {evidence.is_unchecked_pose ? Verdict::doubtful : Verdict::failed};
  Reasons reasons;
  doubt_the_limits(evidence, reasons);
  if (std::ranges::all_of(evidence.views, [](const ViewEvidence& view) { return view.coverage < kLeastCoverage; })) {
    reasons.add(ReasonCode::blank_picture, "The score is flat: at this pose the DRR or the X-ray is blank.");
    return {Verdict::failed, reasons};
  }
  if (!(evidence.significance >= limit_for(evidence, kPlausibleSignificance))) {
    reasons.add(ReasonCode::no_match, "No pose was found that matches better than chance ({:.1f} standard deviations).",
                evidence.significance);
    return {Verdict::failed, reasons};
  }

  for (const CameraEvidence& camera : evidence.cameras) doubt_the_camera(camera, reasons);
  if (evidence.from_plan) doubt_the_plan(*evidence.from_plan, evidence.uncertainty, reasons);
  const std::optional<Reason> non_rigid = weigh_non_rigid(evidence);
  if (non_rigid && non_rigid->code == ReasonCode::parts_move) reasons.push_back(*non_rigid);
  doubt_the_match(evidence, reasons);
  doubt_the_uniqueness(evidence, reasons);
  doubt_the_precision(evidence, reasons);
  const Verdict verdict = reasons.empty() ? Verdict::trusted : Verdict::doubtful;
  if (verdict == Verdict::trusted) {
    const std::string rivals = fmt::format(" The best rival scores {:.0f}% as well, and the mirror image {:.0f}%.",
                                           100 * evidence.rival_ratio, 100 * evidence.mirror_ratio);
    reasons.add(ReasonCode::checks_passed, "{:.0f}% of the edges agree, {:.0f} standard deviations above chance.{}",
                100 * evidence.match, evidence.significance, evidence.is_constrained ? "" : rivals);
  }
  if (non_rigid && non_rigid->code != ReasonCode::parts_move) reasons.push_back(*non_rigid);
  add_remarks(evidence, reasons);
  return {verdict, reasons};
}

}  // namespace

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

Judgement judge(const Evidence& evidence) {
  Judgement judgement = weigh_measures(evidence);
  std::vector<Reason>& reasons = judgement.reasons;
  if (judgement.verdict != Verdict::trusted) {
    reasons.insert(reasons.begin(), evidence.diagnosis.begin(), evidence.diagnosis.end());
    reasons.insert(reasons.end(), evidence.advice.begin(), evidence.advice.end());
  }
  return std::accumulate(evidence.doubts.begin(), evidence.doubts.end(), judgement, with_doubt);
}

Judgement with_doubt(Judgement judgement, const Reason& doubt) {
  judgement.verdict = std::max(judgement.verdict, Verdict::doubtful);
  std::erase_if(judgement.reasons, [](const Reason& given) { return given.code == ReasonCode::checks_passed; });
  judgement.reasons.insert(judgement.reasons.begin(), doubt);
  return judgement;
}

bool needs_mirror_lead(const Evidence& evidence) {
  return !evidence.has_parallax && evidence.mirror_ratio > kMirrorRatio && evidence.mirror_ratio * kMirrorRatio <= 1;
}

bool may_hide_deformation(double gain, double move_mm, double pixel_mm) {
  // The first look sees about a third of a real deformation.
  return gain > kNonRigidGain / 3.2 && move_mm > scaled_mm(kNonRigidMm, pixel_mm) / 3.2;
}

bool fits_poorly(const PartMatch& part) { return part.relative_match < 0.3 && part.expected_significance > 4; }

bool is_unmatched(const PartMatch& part) {
  return part.relative_match < 0.15 && part.expected_significance > kPlausibleSignificance;
}

bool has_deformed(const NonRigidResidual& residual, double pixel_mm) {
  // On a coarser level, bone can gain by sliding onto an instrument or an edge of soft tissue.
  if (residual.fine && residual.fine->significance >= kRefutingSignificance && residual.fine->gain < -kRefutingLoss)
    return false;
  const double move = std::max(residual.most_mm, residual.at_targets_mm.value_or(0)) / scaled_mm(kNonRigidMm, pixel_mm);
  // A small part gains little, but may move far.
  return (residual.gain > kNonRigidGain && move > 1) || (residual.gain > kNonRigidGain / 2 && move > 1.7);
}

}  // namespace rayfit
