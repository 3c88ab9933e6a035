#include <algorithm>

#include "core/verdict/checks.h"

namespace rayfit {
namespace {

constexpr double kWidestShare = 0.75;  // of the error that is accepted
constexpr double kWidestDegrees = 3;
constexpr double kNonRigidGain = 0.08;
constexpr double kNonRigidMm = 1.8;
constexpr double kRefutingLoss = 0.25;
constexpr double kRefutingSignificance = 4;

bool doubt_the_sharpness(const Uncertainty& within, bool depth_is_weak, const Evidence& evidence, Reasons& doubts) {
  const double depth_mm = depth_is_weak ? 0 : within.depth_mm;
  const double widest_mm = scaled_mm(kWidestShare * evidence.max_error_mm, evidence.pixel_mm);
  if ((rests_on_places(evidence) || (within.across_mm <= widest_mm && depth_mm <= widest_mm)) &&
      within.worst_degrees <= kWidestDegrees)
    return false;
  doubts.add(ReasonCode::loose_optimum,
             "The optimum is not sharp: the pose is uncertain by {:.1f} mm and {:.1f} degrees.",
             std::max(within.across_mm, depth_mm), within.worst_degrees);
  return true;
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

}  // namespace

bool rests_on_places(const Evidence& evidence) {
  return !evidence.places.empty() && evidence.non_rigid && has_deformed(*evidence.non_rigid, evidence.pixel_mm);
}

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

/// The error at each named place, or else over the bone in view, must be one that the user accepts. The code is that
/// of its largest source.
void doubt_the_bound(const Evidence& evidence, Reasons& doubts) {
  // A missing part matters unless the named points lie elsewhere, or their bone has been found.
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
  } else if (evidence.rests_on_markers()) {
    doubts.add(ReasonCode::parts_move, "{}. It lies too far from the markers to move as they do.", size);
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
                evidence.places.empty() ? "the mean error" : "the points that the case names", *moved);
  }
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
