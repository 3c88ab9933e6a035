#pragma once

#include <optional>
#include <span>

#include "core/image/survey.h"
#include "core/scene/scene.h"
#include "core/scene/settings.h"

namespace rayfit {

/// Parameters for the poses near one pose. Each moves the bone's projection by 1 mm (root mean square, at the object),
/// and no two move it alike, so an optimizer sees a round basin.
struct Chart {
  Vec3 pivot = Vec3::Zero();  ///< in the volume: the middle of the bone that the views see
  Mat6 basis = Mat6::Zero();  ///< a step (see `motion_about`) for each parameter; the columns from `size` on are 0
  int size = 6;

  [[nodiscard]] Rigid moved(const Rigid& pose, const Vec6& parameters) const {
    return motion_about(pose * pivot, Vec6(basis * parameters)) * pose;
  }
};

/// The poses that the settings allow. Each kind of freedom is a group, so steps within it never add up to leave it.
class Motion {
 public:
  Motion(const Settings& settings, const Shape& shape, const std::optional<Rigid>& initial_pose,
         const Camera& first_camera);

  /// With no lock and no bound.
  explicit Motion(const Shape& shape) : shape_(&shape) {}

  /// Only along these orthonormal directions of the world, and no further than `max_shift_mm`.
  Motion(const Shape& shape, const Rigid& initial_pose, const Eigen::Matrix3Xd& directions, double max_shift_mm);

  /// The allowed pose that is nearest. A mirror image is returned as it is.
  [[nodiscard]] Rigid constrain(const Rigid& pose) const;
  [[nodiscard]] bool is_at_bound(const Rigid& pose) const;
  [[nodiscard]] bool locks_axes() const { return size_ < 6; }
  [[nodiscard]] bool turns() const { return turns_; }
  [[nodiscard]] Chart chart(const Rigid& pose, std::span<const View> views) const;

 private:
  const Shape* shape_;
  std::optional<Rigid> initial_pose_;
  std::optional<double> max_shift_;
  std::optional<double> max_turn_;
  Mat6 free_ = Mat6::Identity();  ///< orthonormal steps: first the shifts, then the turns, then zeros
  int size_ = 6;
  bool turns_ = true;
};

/// How far the bone's projections lie apart under two poses: mm at the object, the mean over points and views.
double projection_distance(const Rigid& a, const Rigid& b, const Shape& shape, std::span<const View> views);

}  // namespace rayfit
