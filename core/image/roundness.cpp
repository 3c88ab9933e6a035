#include "core/image/roundness.h"

#include <algorithm>

#include "core/geometry/algebra.h"

namespace rayfit {
namespace {

double share_staying_inside(const Volume& filled, std::span<const Vec3> inside, const Rigid& motion) {
  const Affine voxel_from_point = filled.volume_from_voxel.inverse() * motion;
  const Eigen::AlignedBox3i inner(Eigen::Vector3i::Ones(), Eigen::Vector3i(filled.size.data()).array() - 2);
  // The motion comes from a fit, and so is good to a voxel or so.
  const auto stays_inside = [&](const Vec3& point) {
    const Eigen::Vector3i at = (voxel_from_point * point).array().round().cast<int>();
    for (int k = 0; k < 27 && inner.contains(at); ++k) {
      if (filled(at.x() + k % 3 - 1, at.y() + k / 3 % 3 - 1, at.z() + k / 9 - 1) > 0) return true;
    }
    return false;
  };
  return static_cast<double>(std::ranges::count_if(inside, stays_inside)) / static_cast<double>(inside.size());
}

}  // namespace

Rigid RoundAxis::turned_towards(const Rigid& pose, const Rigid& other) const {
  const Mat3 apart = pose.linear().transpose() * other.linear();
  const Vec3 first = direction.unitOrthogonal();
  const Vec3 second = direction.cross(first);
  const double angle = std::atan2(second.dot(apart * first) - first.dot(apart * second),
                                  first.dot(apart * first) + second.dot(apart * second));
  return pose * motion_about(point, rotation_from_vector(angle * direction));
}

bool maps_onto_itself(const Volume& filled, std::span<const Vec3> inside, const Rigid& motion) {
  constexpr double kNearlyAll = 0.99;
  return share_staying_inside(filled, inside, motion) >= kNearlyAll;
}

Symmetries symmetries_of(const Volume& filled, std::span<const Vec3> inside) {
  // A survey's samples are too few to put the axis within a voxel.
  Mat4 moments = Mat4::Zero();
  for (int z = 0; z < filled.size[2]; ++z) {
    for (int y = z % 2; y < filled.size[1]; y += 2) {
      Vec3 row = Vec3::Zero();
      for (int x = 0; x < filled.size[0]; ++x) row += filled(x, y, z) * Vec3(1, x, 1.0 * x * x);
      const Eigen::Vector4d start(0, y, z, 1);
      moments += row[0] * start * start.transpose();
      moments.row(0) += row[1] * start;
      moments.col(0) += row[1] * start;
      moments(0, 0) += row[2];
    }
  }
  if (inside.empty() || !(moments(3, 3) > 0)) return {};
  moments /= moments(3, 3);
  const Vec3 mean = moments.topRightCorner<3, 1>();
  const Matrix axes = eigensystem_of(congruent(filled.volume_from_voxel.linear(),
                                               moments.topLeftCorner<3, 3>() - mean * mean.transpose()))
                          .vectors;
  Symmetries found;
  for (int column = 0; column < 3; ++column) {
    const Rigid mirror = reflection(filled.volume_from_voxel * mean, axes.col(column));
    if (maps_onto_itself(filled, inside, mirror)) found.mirror = mirror;
  }
  // A peg or a hole of a few thousandths of it shows how it is turned.
  constexpr double kAll = 0.999;
  for (const int column : {2, 0}) {
    RoundAxis axis{filled.volume_from_voxel * mean, axes.col(column)};
    const auto is_unseen = [&](double angle) {
      return share_staying_inside(filled, inside,
                                  motion_about(axis.point, rotation_from_vector(radians(angle) * axis.direction))) >=
             kAll;
    };
    if (is_unseen(37) && is_unseen(101) && is_unseen(163)) return {axis, found.mirror};
  }
  return found;
}

}  // namespace rayfit
