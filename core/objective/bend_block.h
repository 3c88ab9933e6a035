#pragma once

#include "core/objective/parameters.h"

namespace rayfit {

/// An object's bend, its rigid motion included. The prior wants it smooth, and the bone unstrained.
class DeformationBlock final : public ParameterBlock {
 public:
  /// Spreads up to `nodes` nodes among `bone`, which are points of the volume and must span some room.
  DeformationBlock(std::size_t object, std::span<const Vec3> bone, int nodes);

  /// Scales the prior: above 1 the body is stiffer than usual.
  void set_stiffness(double stiffness) { stiffness_ = stiffness; }
  [[nodiscard]] const Eigen::Matrix3Xd& nodes() const { return nodes_; }
  /// How much each mode moves a place. Mode m has parameters 3m to 3m + 2, one for each axis.
  [[nodiscard]] Vector modes_at(const Vec3& place) const;

  [[nodiscard]] int size() const override { return static_cast<int>(3 * modes_.cols()); }
  void apply(std::span<const double> parameters, Placement& placement) const override;
  [[nodiscard]] Prior prior() const override;
  /// The prior has the strain to first order, by which a turn would count as one.
  double further_penalty(std::span<const double> parameters, std::span<double> gradient) const override;
  [[nodiscard]] bool is_local() const override { return true; }
  void write_motions(const RayPoint& point, Eigen::Ref<Eigen::Matrix3Xd> motions) const override;

 private:
  [[nodiscard]] Vector kernels_at(const Vec3& place) const;
  /// Returns how rough each is.
  Vector find_modes();

  std::size_t object_;
  Eigen::Matrix3Xd nodes_;
  Vec3 centre_;
  double radius_;
  Matrix modes_;   ///< each column weighs the nodes' kernels, then x, y, z and 1. The first four are affine
  Matrix slopes_;  ///< of each mode: three columns for each node
  double strain_weight_;
  Matrix precision_;
  double stiffness_ = 1;
};

}  // namespace rayfit
