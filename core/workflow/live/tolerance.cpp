#include "core/workflow/live/tolerance.h"

#include "core/case/poses.h"
#include "core/registration/points.h"

namespace rayfit {
namespace {

Position position_of(bool exceeds, bool may_exceed, bool sees_depth) {
  if (exceeds) return Position::outside;
  if (may_exceed) return Position::unknown;
  return sees_depth ? Position::within : Position::within_across_beam;
}

/// Where the isocentre of the plan has come to lie.
TargetDetection detection_of(double seconds, const Correction& correction, const ObjectOutcome& found,
                             const Camera& camera) {
  constexpr double kLeastErrorMm = 0.15;  // as the errors of neighbouring frames are much alike
  const Mat3 couch_from_room = rotation_from_angles({0, 0, -correction.plan.couch_degrees});
  const Vec3 place = found.world_from_volume * correction.plan.isocentre;
  const Vec3 ray =
      found.evidence.depth_is_weak ? Vec3(couch_from_room * camera.ray_to(place).normalized()) : Vec3::Zero();
  const Mat3 seen = Mat3::Identity() - ray * ray.transpose();
  const double error_mm = std::max(found.evidence.places.back().radius_mm / radius_of(seen), kLeastErrorMm);
  return {seconds, couch_from_room * place + correction.expected.value_or(Vec6::Zero()).head<3>(),
          seen / (error_mm * error_mm)};
}

}  // namespace

ToleranceWatch::ToleranceWatch(const ToleranceOptions& options, const Case& input, const LoadedCase& loaded,
                               Warnings& warnings)
    : mm_(options.mm.value_or(input.radiotherapy.value_or(RadiotherapyEntry{}).tolerance_mm)),
      degrees_(options.degrees.value_or(input.radiotherapy.value_or(RadiotherapyEntry{}).tolerance_degrees)),
      is_of_plan_(loaded.plan && options.reference.empty()),
      references_(input.objects.size()),
      filters_(input.objects.size()) {
  if (!is_of_plan_ && options.reference.empty() && !options.mm && !options.degrees) return;
  if (!(mm_ > 0 && degrees_ > 0 && std::isfinite(mm_ + degrees_)))
    throw InputError("a tolerance must be a number above 0");
  if (!std::ranges::all_of(loaded.scene.views, &View::is_calibrated))
    refuse(Code::camera_not_exact, input.file,
           "a tolerance needs exact cameras, since fitted ones do not fix the pose in the room");
  was_outside_.resize(references_.size());
  PoseReader poses(input.object_names(), warnings);
  for (std::size_t i = 0; i < references_.size() && !options.reference.empty() && options.reference != "first"; ++i) {
    const std::optional<Rigid> pose =
        options.reference == "initial"
            ? loaded.scene.objects[i].initial_pose
            : poses.read(PoseFile{Path(options.reference)}, static_cast<int>(i), loaded.objects[i].source);
    if (!pose) refuse(input.file, "'{}' has no initial pose to serve as its reference", loaded.scene.objects[i].name);
    references_[i] = {*pose};
  }
}

std::vector<Deviation> ToleranceWatch::measure(double seconds, const Case& input, const LoadedCase& loaded,
                                               const Outcome& outcome) {
  std::vector<Deviation> all(was_outside_.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    const ObjectOutcome& found = outcome.objects[i];
    if (found.verdict != Verdict::trusted) continue;
    // A pose that does not hold at its points is no reference for them.
    const Camera& camera = outcome.views[0].camera;
    if (!references_[i] && found.as_pose_alone().verdict == Verdict::trusted)
      references_[i] = {found.world_from_volume, found,
                        found.evidence.depth_is_weak ? std::optional(camera) : std::nullopt};
    if (is_of_plan_) {
      const std::optional<Correction> correction = correction_of(input, loaded, outcome, i);
      if (!correction) continue;
      TargetDetection detection = detection_of(seconds, *correction, found, camera);
      for (int axis = 0; axis < 6; ++axis) {
        const double readout = loaded.record.readouts[axis].value_or(0);
        detection.couch[axis] = axis < 3 ? readout : std::remainder(readout, 360);
      }
      all[i] = from_plan(*correction, found, detection, filters_[i].add(detection));
    } else if (const std::optional<Reference>& reference = references_[i]) {
      all[i] = from_reference(*reference, loaded.scene.objects[i], found, camera);
    }
    if (all[i].position == Position::unknown) continue;
    const bool is_outside = all[i].position == Position::outside;
    all[i].has_crossed = was_outside_[i] != is_outside;
    was_outside_[i] = is_outside;
  }
  for (Deviation& own : all) std::tie(own.tolerance_mm, own.tolerance_degrees) = std::pair(mm_, degrees_);
  return all;
}

Deviation ToleranceWatch::from_plan(Correction correction, const ObjectOutcome& found, const TargetDetection& detection,
                                    const TargetShift& shift) const {
  correction.tolerance_mm = mm_;
  correction.tolerance_degrees = degrees_;
  const bool sees_depth = !found.evidence.depth_is_weak;
  Deviation own{.mm = 0, .degrees = 0, .detection = detection, .shift = shift};
  bool exceeds = false;
  bool may_exceed = false;
  // In one view a few markers show an organ's rotation only to some degrees.
  const int axes = !sees_depth && found.evidence.rests_on_markers() ? 3 : 6;
  for (int axis = sees_depth ? 0 : 3; axis < axes; ++axis) {
    std::optional<double>& largest = axis < 3 ? own.mm : own.degrees;
    largest = std::max(largest.value_or(0), correction.offset(axis));
    exceeds = exceeds || correction.exceeds(axis);
    may_exceed = may_exceed || correction.exceeds(axis, correction.half_widths.value_or(Vec6::Zero())[axis]);
  }
  if (!sees_depth) {
    const double across_mm = (2 * detection.precision * detection.shift).norm() / detection.precision.trace();
    own.mm = own.across_beam_mm = across_mm;
    // A move that the gantry has turned away from is still there.
    const bool is_known_outside = (shift.mm.cwiseAbs() - shift.half_widths).maxCoeff() > mm_;
    if (is_known_outside) own.mm = std::max(across_mm, shift.mm.cwiseAbs().maxCoeff());
    exceeds = exceeds || across_mm > mm_ || is_known_outside;
    const bool is_likely_outside = (shift.mm.array().abs() > shift.half_widths.array().max(mm_)).any();
    may_exceed = may_exceed || across_mm + found.error_bound_mm() > mm_ || is_likely_outside;
  }
  own.position = position_of(exceeds, may_exceed, sees_depth);
  return own;
}

Deviation ToleranceWatch::from_reference(const Reference& reference, const Object& object, const ObjectOutcome& found,
                                         const Camera& camera) const {
  const Uncertainty& within = found.evidence.uncertainty.value();
  const Uncertainty before = reference.found ? reference.found->evidence.uncertainty.value() : Uncertainty{};
  const bool sees_depth = !found.evidence.depth_is_weak;
  double farthest = 0;
  double farthest_possible = 0;
  const auto measure_at = [&](const Vec3& point, const Vec3& now, double radius_mm, double radius_before_mm) {
    const Vec3 then = reference.pose * point;
    const auto across_beam = [&](const Vec3& vector) -> Vec3 {
      const Vec3 ray = camera.ray_to(now).normalized();
      return sees_depth ? vector : vector - vector.dot(ray) * ray;
    };
    Vec3 move = across_beam(now - then);
    // The reference's unknown depth would show as a move to any other beam.
    const Vec3 unseen =
        reference.only_camera ? across_beam(reference.only_camera->ray_to(then).normalized()) : Vec3::Zero();
    const bool has_turned = unseen.norm() > kLeastParallaxSine;
    if (has_turned) move -= move.dot(unseen) / unseen.squaredNorm() * unseen;
    farthest = std::max(farthest, move.norm());
    const double error =
        has_turned ? HUGE_VAL : std::hypot(radius_mm, radius_before_mm, unseen.norm() * before.depth_mm);
    farthest_possible = std::max(farthest_possible, move.norm() + error);
  };
  for (const auto& [label, placed] : found.points)
    measure_at(object.points.at(label), placed.world, placed.radius_mm,
               reference.found ? reference.found->points.at(label).radius_mm : 0);
  if (found.points.empty())
    measure_at(found.world_from_volume.inverse() * within.centre, within.centre, found.error_bound_mm(),
               reference.found ? reference.found->error_bound_mm() : 0);
  const double turn = degrees_between(reference.pose, found.world_from_volume);
  return {
      position_of(farthest > mm_ || turn > degrees_,
                  farthest_possible > mm_ || turn + std::hypot(within.worst_degrees, before.worst_degrees) > degrees_,
                  sees_depth),
      false, farthest, turn};
}

}  // namespace rayfit
