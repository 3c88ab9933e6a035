#include "core/geometry/deformation.h"

#include <cmath>

namespace rayfit {

[[gnu::flatten]] Vec3 Deformation::displacement(const Vec3& in_deformed) const {
  Vec3 sum = affine * in_deformed.homogeneous();
  for (int k = 0; k < nodes.cols(); ++k) {
    const double squared = (in_deformed - nodes.col(k)).squaredNorm();
    sum += squared * std::sqrt(squared) * weights.col(k);
  }
  return sum;
}

Vec3 Deformation::in_deformed(const Vec3& in_volume) const {
  constexpr int kMostSteps = 30;
  Vec3 place = in_volume;
  for (int step = 0; step < kMostSteps; ++step) {
    const Vec3 miss = in_volume - this->in_volume(place);
    place += miss;
    if (miss.squaredNorm() < 1e-8) break;
  }
  return place;
}

Deformation Deformation::moved(const Rigid& new_from_old) const {
  Deformation other = *this;
  for (int k = 0; k < nodes.cols(); ++k) other.nodes.col(k) = new_from_old * Vec3(nodes.col(k));
  other.affine = (affine + Mat34::Identity()) * new_from_old.inverse().matrix() - Mat34::Identity();
  return other;
}

Rigid Deformation::nearest_rigid(std::span<const Vec3> points) const {
  std::vector<Vec3> places;
  Vec3 from = Vec3::Zero();
  Vec3 to = Vec3::Zero();
  for (const Vec3& point : points) {
    from += point / static_cast<double>(points.size());
    to += places.emplace_back(in_deformed(point)) / static_cast<double>(points.size());
  }
  Rigid motion(Eigen::Translation3d(to - from));
  // The turn is small, so Gauss and Newton need few steps.
  for (int step = 0; step < 4; ++step) {
    Mat3 inertia = 1e-6 * Mat3::Identity();
    Vec3 torque = Vec3::Zero();
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Vec3 arm = motion * points[i] - to;
      inertia += arm.squaredNorm() * Mat3::Identity() - arm * arm.transpose();
      torque += arm.cross(places[i] - to);
    }
    motion = motion_about(to, rotation_from_vector(inertia.inverse() * torque)) * motion;
  }
  return motion;
}

}  // namespace rayfit
