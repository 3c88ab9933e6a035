#pragma once

#include "core/objective/parameters.h"

namespace rayfit {

/// The standard deviations of a camera's errors.
struct CameraErrors {
  double shift_mm = 0;
  double turn_degrees = 0;
  double focal_share = 0;
  double principal_share = 0;  ///< of the picture's longer side
};

/// A whole camera with square-cut pixels: six numbers for a step about `centre`, and three that move the source while
/// the picture of the plane through `centre` stays. Those three are the focal length and the principal point, without
/// the part that a shift would undo.
class FreeCameraBlock final : public ParameterBlock {
 public:
  FreeCameraBlock(int view, const Camera& camera, const Vec3& centre, const CameraErrors& errors);

  static Vec6 step_of(std::span<const double> parameters);
  static Vec6 parameters_of(const Vec6& step);
  /// By how many of its deviations the worst of the shift, the turn and the intrinsics is off.
  [[nodiscard]] double deviations(std::span<const double> parameters) const;

  [[nodiscard]] int size() const override { return 9; }
  void apply(std::span<const double> parameters, Placement& placement) const override;
  [[nodiscard]] Prior prior() const override { return {Vector::Zero(size()), gram_of(errors_from_parameters_)}; }

 private:
  int view_;
  Vec3 centre_;
  Vec3 axis_;
  double depth_;
  Matrix errors_from_parameters_ = Matrix::Zero(9, 9);
};

/// An image intensifier's distortion: pincushion and S distortion about any centre, and a little of anything cubic.
class DistortionBlock final : public ParameterBlock {
 public:
  /// `pixel_mm` is a stored pixel's size at the object.
  DistortionBlock(int view, const Camera& camera, double pixel_mm);

  /// The parameters of a pincushion, as a share of the radius, and a twist, both at the rim.
  [[nodiscard]] Vector parameters_of(double pincushion, double twist_degrees) const;

  [[nodiscard]] int size() const override { return static_cast<int>(modes_.size()); }
  void apply(std::span<const double> parameters, Placement& placement) const override;
  [[nodiscard]] Prior prior() const override { return prior_; }
  [[nodiscard]] bool is_local() const override { return true; }
  void write_motions(const RayPoint& point, Eigen::Ref<Eigen::Matrix3Xd> motions) const override;

 private:
  int view_;
  Distortion none_;
  double radius_mm_;
  std::vector<Distortion::Coefficients> modes_;
  Prior prior_;
};

}  // namespace rayfit
