#pragma once

#include "core/geometry/slot.h"
#include "core/state/state.h"

namespace rayfit {

/// The standard deviations of a camera's errors.
struct CameraErrors {
  double shift_mm = 0;
  double turn_degrees = 0;
  double focal_share = 0;      ///< 0 if the intrinsics are known
  double principal_share = 0;  ///< of the image's longer side
  bool is_bounded = false;     ///< then the extrinsics stay within two deviations
};

/// A camera's extrinsics, as a step about `centre`, and unless they are known its intrinsics. Those are three numbers
/// that move the source while the image of the plane through `centre` stays: the focal length and the principal point,
/// without the part that a translation would undo.
class CameraBlock final : public Parameterisation {
 public:
  static constexpr int kMostValues = 9;

  CameraBlock(const Camera& camera, const Vec3& centre, const CameraErrors& errors);

  static Vec6 step_of(const Vector& values);
  static Vec6 values_of(const Vec6& step);
  /// By how many of its deviations the worst of the translation, the rotation and the intrinsics is off.
  [[nodiscard]] double deviations(const Vector& values) const;
  [[nodiscard]] bool is_on_bound(const Vector& values) const {
    return is_bounded_ && deviations(values) > 0.99 * kBound;
  }

  [[nodiscard]] int size() const override { return static_cast<int>(errors_from_values_.cols()); }
  void apply(const Vector& values, std::size_t owner, Placement& placement) const override;
  [[nodiscard]] Penalty penalty(const Vector& values, double /*stiffness*/) const override {
    return Penalty::gaussian(gram_of(errors_from_values_), values);
  }
  void constrain(Vector& values) const override {
    if (is_bounded_) values *= kBound / std::max(kBound, deviations(values));
  }

 private:
  static constexpr double kBound = 2;

  Vec3 centre_;
  Vec3 axis_;
  double depth_;
  bool is_bounded_;
  Matrix errors_from_values_ = Matrix::Zero(kMostValues, kMostValues);
};

/// A camera's translation along one direction, in mm.
class CameraShiftBlock final : public Parameterisation {
 public:
  explicit CameraShiftBlock(const Vec3& direction) : direction_(direction) {}

  [[nodiscard]] int size() const override { return 1; }
  void apply(const Vector& values, std::size_t owner, Placement& placement) const override {
    placement.world_from_camera_world[owner] = Eigen::Translation3d(values[0] * direction_);
  }

 private:
  Vec3 direction_;
};

/// How far one scanner's source is from its axis, in all the views whose inputs do not say. It has no one owner.
class SourceDistanceBlock final : public Parameterisation {
 public:
  explicit SourceDistanceBlock(std::span<const View> views) : views_(views) {}

  [[nodiscard]] int size() const override { return 1; }
  void apply(const Vector& values, std::size_t owner, Placement& placement) const override;
  [[nodiscard]] Penalty penalty(const Vector& values, double /*stiffness*/) const override {
    return Penalty::gaussian(Matrix::Identity(1, 1), values);
  }

 private:
  std::span<const View> views_;
};

/// An image intensifier's distortion: pincushion and S distortion about any centre, and a little of anything cubic.
class DistortionBlock final : public Parameterisation {
 public:
  /// `pixel_mm` is a stored pixel's size at the object.
  DistortionBlock(const Camera& camera, double pixel_mm);

  /// Of a pincushion, as a share of the radius, and a twist, both at the rim.
  [[nodiscard]] Vector values_of(double pincushion, double twist_degrees) const;

  [[nodiscard]] int size() const override { return static_cast<int>(modes_.size()); }
  void apply(const Vector& values, std::size_t owner, Placement& placement) const override;
  [[nodiscard]] Penalty penalty(const Vector& values, double /*stiffness*/) const override {
    return Penalty::gaussian(precisions_.asDiagonal(), values);
  }
  [[nodiscard]] Effect effect() const override { return Effect::within_view; }
  void write_motions(const RayPoint& ray, Eigen::Ref<Eigen::Matrix3Xd> motions) const override;

 private:
  Distortion none_;
  double radius_mm_;
  std::vector<Distortion::Coefficients> modes_;
  Vector precisions_;
};

}  // namespace rayfit
