#pragma once

#include <optional>
#include <span>

#include "core/image/survey.h"
#include "core/registration/scene.h"
#include "core/registration/settings.h"

namespace rayfit {

/// Up to six numbers.
using Parameters = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, 6, 1>;
/// Steps (see `motion_about`) as columns, one for each parameter.
using Basis = Eigen::Matrix<double, 6, Eigen::Dynamic, 0, 6, 6>;

/// Parameters for the poses near one pose. Each moves the bone's shadow by 1 mm (root mean square, at the object),
/// and no two move it alike, so an optimizer sees a round hill.
struct Chart {
  Vec3 pivot;  ///< in the volume: the middle of the bone that the views see
  Basis basis;

  [[nodiscard]] int size() const { return static_cast<int>(basis.cols()); }
  [[nodiscard]] Rigid moved(const Rigid& pose, const Parameters& parameters) const {
    return motion_about(pose * pivot, Vec6(basis * parameters)) * pose;
  }
};

/// The poses that the settings allow. Each kind of freedom is a group, so steps within it never add up to leave it.
class Motion {
 public:
  Motion(const Settings& settings, const Shape& shape, const std::optional<Rigid>& start, const Camera& first_camera);

  /// The allowed pose that is nearest. A mirror image is returned as it is.
  [[nodiscard]] Rigid constrain(const Rigid& pose) const;
  [[nodiscard]] bool is_at_bound(const Rigid& pose) const;
  [[nodiscard]] bool turns_freely() const { return rotations_ == 3; }
  [[nodiscard]] bool turns() const { return rotations_ > 0; }
  [[nodiscard]] Chart chart(const Rigid& pose, std::span<const View> views) const;

 private:
  const Shape* shape_;
  std::optional<Rigid> start_;
  std::optional<double> max_shift_;
  std::optional<double> max_turn_;
  Basis free_;  ///< orthonormal: first the shifts, then the turns
  int rotations_ = 3;
};

/// How far the bone's shadows lie apart under two poses: mm at the object, the mean over points and views.
double shadow_distance(const Rigid& a, const Rigid& b, const Shape& shape, std::span<const View> views);

}  // namespace rayfit
