#pragma once

#include "core/state/state.h"

namespace rayfit {

/// The Jacobians of a state, by its parameters. They chain the device's derivatives, and carry a covariance to poses
/// and points. It borrows the state and the views.
class Linearisation {
 public:
  Linearisation(const State& state, std::span<const View> views);

  [[nodiscard]] const Placement& placement() const { return placement_; }
  /// For each parameter that moves a view's rays within an object by an affine map: its index, and V such that the
  /// rays' point p moves by `V (p, 1)`.
  [[nodiscard]] const std::vector<std::pair<int, Mat34>>& velocities(std::size_t object, std::size_t view) const {
    return velocities_[object * (views_.size() + 1) + view];
  }
  /// Of the ray of a view that passes a point of the deformed frame, against the object: mm along the volume's axes.
  [[nodiscard]] Eigen::Matrix3Xd of_ray(std::size_t object, std::size_t view, const Vec3& point,
                                        std::optional<Vec2> stored_pixel = std::nullopt) const;
  /// The same of the world, in which the point itself then moves the other way.
  [[nodiscard]] Eigen::Matrix3Xd of_point(std::size_t object, const Vec3& point) const {
    return of_ray(object, views_.size(), point);
  }
  /// Of the step about `centre`, in the world, of the rigid motion that follows these points best.
  [[nodiscard]] Matrix of_pose(std::size_t object, std::span<const Vec3> points, const Vec3& centre) const;

 private:
  /// The world counts as one more view, whose camera stays.
  [[nodiscard]] Affine volume_from_camera_world(const Placement& placement, std::size_t object, std::size_t view) const;

  const State& state_;
  std::span<const View> views_;
  Placement placement_;
  std::vector<std::vector<std::pair<int, Mat34>>> velocities_;
};

}  // namespace rayfit
