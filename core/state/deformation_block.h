#pragma once

#include "core/state/state.h"

namespace rayfit {

/// An object's deformation, its rigid motion included. The prior wants it smooth, and the bone unstrained.
class DeformationBlock final : public Parameterisation {
 public:
  /// Spreads up to `nodes` nodes among `bone`, which are points of the volume and must span some room.
  DeformationBlock(std::span<const Vec3> bone, int nodes);

  [[nodiscard]] const Eigen::Matrix3Xd& nodes() const { return nodes_; }
  /// How much each mode moves a point. Mode m has parameters 3m to 3m + 2, one for each axis.
  [[nodiscard]] Vector modes_at(const Vec3& point) const;

  [[nodiscard]] int size() const override { return static_cast<int>(3 * modes_.cols()); }
  void apply(const Vector& values, std::size_t owner, Placement& placement) const override;
  [[nodiscard]] Penalty penalty(const Vector& values, double stiffness) const override;
  [[nodiscard]] Effect effect() const override { return Effect::within_object; }
  void write_motions(const RayPoint& ray, Eigen::Ref<Eigen::Matrix3Xd> motions) const override;

 private:
  [[nodiscard]] Vector kernels_at(const Vec3& point) const;
  /// Returns how rough each is.
  Vector find_modes();

  Eigen::Matrix3Xd nodes_;
  Vec3 centre_;
  double radius_;
  Matrix modes_;      ///< each column weighs the nodes' kernels, then x, y, z and 1. The first four are affine
  Matrix gradients_;  ///< of each mode: three columns for each node
  double strain_weight_;
  Matrix precision_;
};

}  // namespace rayfit
