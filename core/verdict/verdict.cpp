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
constexpr double kWidestShare = 0.75;  // of the error that is accepted
constexpr double kWidestDegrees = 3;
constexpr double kConstrainedShare = 0.5;  // of each limit on significance
constexpr double kNonRigidGain = 0.08;
constexpr double kNonRigidMm = 1.8;
constexpr double kRefutingLoss = 0.25;
constexpr double kRefutingSignificance = 4;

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

bool doubt_the_sharpness(const Uncertainty& within, bool depth_is_weak, const Evidence& evidence, Reasons& doubts) {
  const double depth_mm = depth_is_weak ? 0 : within.depth_mm;
  const double widest_mm = scaled_mm(kWidestShare * evidence.max_error_mm, evidence.pixel_mm);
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
  if (const auto& residual = evidence.non_rigid; residual && !std::isfinite(residual->gain + residual->most_mm))
    doubts.add(ReasonCode::loose_optimum, "Whether the body has deformed could not be measured.");
  if (!evidence.uncertainty) return doubts.add(ReasonCode::loose_optimum, "The optimum's sharpness was not measured.");
  const std::optional<Uncertainty>& held = evidence.with_cameras_held;
  if (held && (doubt_the_sharpness(*held, !evidence.has_parallax || evidence.cameras.empty(), evidence, doubts) ||
               has_loose_world(evidence)))
    return;
  doubt_the_sharpness(*evidence.uncertainty, evidence.depth_is_weak, evidence, doubts);
}

/// In the words of LPS, which is how a patient's volume lies.
std::string direction_of(const Vec3& move) {
  constexpr std::array kWords{"right", "left", "front", "back", "feet", "head"};
  int axis = 0;
  move.cwiseAbs().maxCoeff(&axis);
  return kWords[2 * axis + (move[axis] > 0 ? 1 : 0)];
}

/// With no move, the bone is missing.
std::string describe(const Vec3& place, const std::optional<Vec3>& move) {
  const std::string bone =
      fmt::format("The bone around ({:.0f}, {:.0f}, {:.0f}) in the volume", place.x(), place.y(), place.z());
  if (!move) return bone + " is not in the images where the pose has it";
  return fmt::format("{} would move by {:.1f} mm, mostly towards the {}", bone, move->norm(), direction_of(*move));
}

std::string name_of_place(const LocalMatch& place) {
  return place.label.empty() ? "the target" : fmt::format("point '{}'", place.label);
}

/// The bone that has moved most, as far as that is known.
std::optional<std::string> moved_bone(const Evidence& evidence) {
  if (const auto& part = evidence.worst_part; part && has_moved(*part, evidence.pixel_mm))
    return describe(part->place, part->move);
  if (!evidence.non_rigid || !parts_move(*evidence.non_rigid, evidence.pixel_mm)) return std::nullopt;
  const NonRigidResidual& residual = *evidence.non_rigid;
  return residual.unmatched ? describe(*residual.unmatched, std::nullopt) : describe(residual.place, residual.move);
}

/// The error at each named place, or else over the bone in view, must be one that the user accepts. The code is that
/// of its largest source.
void doubt_the_bound(const Evidence& evidence, Reasons& doubts) {
  // A missing part matters unless the named places lie elsewhere, or their bone has been found.
  const auto is_found = [&](const LocalMatch& place) { return has_moved(place, evidence.pixel_mm); };
  if (evidence.non_rigid && evidence.non_rigid->unmatched &&
      (evidence.places.empty() ||
       (evidence.non_rigid->is_unmatched_at_targets && std::ranges::none_of(evidence.places, is_found))))
    return doubts.add(ReasonCode::parts_move, "{}.", describe(*evidence.non_rigid->unmatched, std::nullopt));
  if (!evidence.bound) {
    if (evidence.uncertainty && !evidence.shows_too_little)
      doubts.add(ReasonCode::loose_optimum, "The error was not bounded.");
    return;
  }
  const ErrorBound& bound = *evidence.bound;
  std::vector<LocalMatch> wide = evidence.places;
  std::erase_if(wide, [&](const LocalMatch& place) { return place.radius_mm <= evidence.max_error_mm; });
  if (wide.empty() && bound.mm <= evidence.max_error_mm) return;

  const LocalMatch widest = wide.empty() ? LocalMatch{} : std::ranges::max(wide, {}, &LocalMatch::radius_mm);
  const std::string size = fmt::format("{} may be {:.1f} mm, and {:g} mm is accepted",
                                       wide.empty() ? "The mean error" : "The error at " + name_of_place(widest),
                                       wide.empty() ? bound.mm : widest.radius_mm, evidence.max_error_mm);
  if (bound.of_cameras_mm > std::max(bound.of_noise_mm, bound.of_parts_mm)) {
    doubts.add(
        ReasonCode::views_disagree,
        "{}. The views' rays miss each other by {:.1f} mm: a camera is off, or the body moved between the images.",
        size, evidence.epipolar_mm);
  } else if (!(bound.of_parts_mm > bound.of_noise_mm)) {
    doubts.add(ReasonCode::loose_optimum, "{}. The images do not fix it any better.", size);
  } else if (!wide.empty()) {
    doubts.add(ReasonCode::parts_move, "{}. {}", size,
               evidence.is_metal      ? "The metal there does not fit the mesh: is that of another size or length?"
               : widest.absence > 0.5 ? "The images do not show its bone there, or anywhere near."
                                      : "The images cannot tell where its bone lies against the rest.");
  } else {
    const std::optional<std::string> moved = moved_bone(evidence);
    doubts.add(ReasonCode::parts_move,
               "{}. The body has deformed, the model's size is wrong, or the images are distorted.{}", size,
               moved ? fmt::format(" {}.", *moved) : "");
  }
}

/// Says where a pose that is right where it matters does not hold.
void remark_on_moves(const Evidence& evidence, Reasons& reasons) {
  const auto length_of = [](const LocalMatch& place) { return place.move.norm(); };
  if (const auto farthest = std::ranges::max_element(evidence.places, {}, length_of);
      farthest != evidence.places.end() && length_of(*farthest) > evidence.max_error_mm / 2) {
    reasons.add(ReasonCode::points_follow,
                "The bone at {} lies {:.1f} mm from where the pose has it, mostly towards the {}. The points follow "
                "their bone, so use them and not the pose.",
                name_of_place(*farthest), length_of(*farthest), direction_of(farthest->move));
    if (reasons[0].code == ReasonCode::checks_passed) std::swap(reasons[0], reasons.back());
  }

  if (evidence.target_shift.norm() > evidence.max_error_mm / 2) {
    reasons.add(ReasonCode::parts_move_elsewhere,
                "The pose is that of the bone at the target, which lies {:.1f} mm from where the rest has it, mostly "
                "towards the {}.",
                evidence.target_shift.norm(), direction_of(evidence.target_shift));
  } else if (const std::optional<std::string> moved = moved_bone(evidence);
             moved && std::ranges::count(reasons, ReasonCode::parts_move, &Reason::code) == 0) {
    reasons.add(ReasonCode::parts_move_elsewhere, "The verdict is on {}, and the pose does not hold everywhere. {}.",
                evidence.places.empty() ? "the mean error" : "the places that the case names", *moved);
  }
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
  doubt_the_match(evidence, reasons);
  doubt_the_uniqueness(evidence, reasons);
  doubt_the_precision(evidence, reasons);
  doubt_the_bound(evidence, reasons);
  const Verdict verdict = reasons.empty() ? Verdict::trusted : Verdict::doubtful;
  if (verdict == Verdict::trusted) {
    const std::string rivals = fmt::format(" The best rival scores {:.0f}% as well, and the mirror image {:.0f}%.",
                                           100 * evidence.rival_ratio, 100 * evidence.mirror_ratio);
    reasons.add(ReasonCode::checks_passed, "{:.0f}% of the edges agree, {:.0f} standard deviations above chance.{}",
                100 * evidence.match, evidence.significance, evidence.is_constrained ? "" : rivals);
  }
  remark_on_moves(evidence, reasons);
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

std::string bound_in_words(const Evidence& evidence) {
  return fmt::format("mean error {} is under {:.2f} mm (95%, {})",
                     evidence.places.empty() ? "over the bone in view" : "at the named places",
                     evidence.bound.value().mm, evidence.depth_is_weak ? "across the beams" : "all axes");
}

bool is_sound_match(Evidence evidence) {
  evidence.places.clear();
  evidence.non_rigid.reset();
  evidence.bound.emplace();
  return judge(evidence).verdict == Verdict::trusted;
}

Verdict judge_point(Evidence evidence, const std::string& label) {
  std::erase_if(evidence.places, [&](const LocalMatch& place) { return place.label != label; });
  if (evidence.bound && !evidence.places.empty()) evidence.bound->mm = evidence.places[0].radius_mm;
  return judge(evidence).verdict;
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

bool has_moved(const LocalMatch& part, double pixel_mm) { return part.move.norm() > scaled_mm(kNonRigidMm, pixel_mm); }

bool has_deformed(const NonRigidResidual& residual, double pixel_mm) {
  // On a coarser level, bone can gain by sliding onto an instrument or an edge of soft tissue.
  if (residual.fine && residual.fine->significance >= kRefutingSignificance && residual.fine->gain < -kRefutingLoss)
    return false;
  const double move = std::max(residual.most_mm, residual.at_targets_mm.value_or(0)) / scaled_mm(kNonRigidMm, pixel_mm);
  // A small part gains little, but may move far.
  return (residual.gain > kNonRigidGain && move > 1) || (residual.gain > kNonRigidGain / 2 && move > 1.7);
}

}  // namespace rayfit
