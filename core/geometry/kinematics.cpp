#include "core/geometry/kinematics.h"

#include <cmath>

namespace rayfit {

Vec3 cardan_angles(const Mat3& rotation, AxisOrder order) {
  // Renaming the axes turns any order into zyx. If that mirrors them, every angle changes sign.
  const std::string axes = name_of(order);
  Mat3 renamed;
  renamed << Vec3::Unit(axes[2] - 'x'), Vec3::Unit(axes[1] - 'x'), Vec3::Unit(axes[0] - 'x');
  return renamed.determinant() * angles_from_rotation(renamed.transpose() * rotation * renamed).reverse();
}

Rigid smooth_pose(std::span<const TimedPose> poses, double sigma, const Vec3& centre) {
  const Rigid& reference = poses[0].pose;
  Mat3 normal = Vec3(0, 1e-9, 1e-6).asDiagonal();  // with one or two poses, the parabola becomes a point or a line
  Eigen::Matrix<double, 3, 6> sums = Eigen::Matrix<double, 3, 6>::Zero();
  for (const TimedPose& sample : poses) {
    const double t = sample.time / sigma;
    const Vec3 powers(1, t, t * t);
    normal += std::exp(-t * t / 2) * powers * powers.transpose();
    sums += std::exp(-t * t / 2) * powers * step_between(reference, sample.pose, centre).transpose();
  }
  return motion_about(reference * centre, Vec6((normal.inverse() * sums).row(0))) * reference;
}

}  // namespace rayfit
