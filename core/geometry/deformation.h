#pragma once

#include "core/geometry/algebra.h"
#include "core/geometry/rigid.h"

namespace rayfit {

/// A smooth change of a volume's shape, as a spline of cubed distances from some nodes. The *deformed* frame is where
/// the deformed body is when `world_from_volume` is undone. With no nodes, there is no deformation.
struct Deformation {
  Eigen::Matrix3Xd nodes;
  Eigen::Matrix3Xd weights;
  Mat34 affine = Mat34::Zero();

  [[nodiscard]] bool is_none() const { return nodes.cols() == 0; }
  /// From a place in the deformed frame to the place in the volume that is there now, which is the way that ITK maps.
  [[nodiscard]] Vec3 displacement(const Vec3& in_deformed) const;
  [[nodiscard]] Vec3 in_volume(const Vec3& in_deformed) const { return in_deformed + displacement(in_deformed); }
  [[nodiscard]] Vec3 in_deformed(const Vec3& in_volume) const;
  /// The same shape in another deformed frame.
  [[nodiscard]] Deformation moved(const Rigid& new_from_old) const;
  /// The rigid motion that takes these points of the volume nearest to their places in the deformed frame.
  [[nodiscard]] Rigid nearest_rigid(std::span<const Vec3> points) const;
};

}  // namespace rayfit
