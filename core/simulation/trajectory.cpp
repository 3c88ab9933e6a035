#include "core/simulation/trajectory.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace rayfit {
namespace {

constexpr double kShiftPace = 2 * kPi / 34;  // radians of a swing for each frame
constexpr double kTurnPace = 2 * kPi / 46;

}  // namespace

Trajectory::Trajectory(const Rigid& first_pose, const Shape& shape, std::span<const Camera> cameras,
                       const TrajectoryOptions& options, Random& random)
    : first_pose_(first_pose), centre_(first_pose * shape.centroid), options_(options) {
  swing_.head<3>() = options.step_mm / kShiftPace * random_normal_vector(random).normalized();
  swing_.tail<3>() = radians(options.step_degrees) / kTurnPace * random_normal_vector(random).normalized();
  if (options.frames_away == 0) return;

  exit_ = cameras[0].pixel_steps(1).col(1).normalized();
  const auto is_seen = [&](double distance) {
    return std::ranges::any_of(shape.points, [&](const Vec3& point) {
      return std::ranges::any_of(
          cameras, [&](const Camera& camera) { return camera.sees(first_pose * point + distance * exit_, 0.03); });
    });
  };
  const double reach = options.step_mm * (options.frames - 1) / 2;
  while (farthest_mm_ < reach && is_seen(farthest_mm_)) farthest_mm_ += 1;
  farthest_mm_ += options.step_mm * options.frames_away / 2;
  if (farthest_mm_ > reach) {
    throw InputError(fmt::format("{} frames are too few to leave the field and return at {} mm a frame", options.frames,
                                 options.step_mm));
  }
}

Rigid Trajectory::pose(int frame) const {
  // The swing pauses while the bone is on its way out and back, so that it never moves faster than it may.
  const double middle = (options_.frames - 1) / 2.0;
  const double half_trip = farthest_mm_ / options_.step_mm;
  const double away = std::max(0.0, half_trip - std::abs(frame - middle)) * options_.step_mm;
  const double swung = frame - std::clamp(frame - (middle - half_trip), 0.0, 2 * half_trip);
  Vec6 step;
  step.head<3>() = std::sin(kShiftPace * swung) * swing_.head<3>() + away * exit_;
  step.tail<3>() = std::sin(kTurnPace * frame) * swing_.tail<3>();
  return motion_about(centre_, step) * first_pose_;
}

}  // namespace rayfit
