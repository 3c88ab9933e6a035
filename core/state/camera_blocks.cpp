#include "core/state/camera_blocks.h"

#include <complex>

namespace rayfit {
namespace {

constexpr double kLeverMm = 100;  // a turn counts by how far it moves a point this far away
constexpr double kSourceMm = 10;  // that the source moves for a projection to change by about 1 mm

/// The term `z^power conj(z)^conjugate_power` of a displacement in the complex plane. Its coefficient's deviation is
/// the share of the radius by which it moves the rim.
struct DistortionTerm {
  int power;
  int conjugate_power;
  double deviation;
};

constexpr std::array kDistortionTerms{
    DistortionTerm{2, 1, 0.05},                                // pincushion, and as the imaginary part S distortion
    DistortionTerm{3, 2, 0.006}, DistortionTerm{1, 1, 0.006},  // these two move the centre
    DistortionTerm{2, 0, 0.003}, DistortionTerm{0, 1, 0.002}, DistortionTerm{0, 2, 0.001},
    DistortionTerm{3, 0, 0.001}, DistortionTerm{1, 2, 0.001}, DistortionTerm{0, 3, 0.001}};

Distortion::Coefficients coefficients_of(const DistortionTerm& term, std::complex<double> factor) {
  const int degree = term.power + term.conjugate_power;
  std::vector<std::complex<double>> by_power_of_y{factor};
  for (int n = 0; n < degree; ++n) {
    by_power_of_y.emplace_back();
    for (int j = n + 1; j > 0; --j)
      by_power_of_y[j] += std::complex<double>(0, n < term.power ? 1 : -1) * by_power_of_y[j - 1];
  }
  Distortion::Coefficients coefficients = Distortion::Coefficients::Zero();
  for (int j = 0; j <= degree; ++j)
    coefficients.col(degree * (degree + 1) / 2 + j) << by_power_of_y[j].real(), by_power_of_y[j].imag();
  return coefficients;
}

}  // namespace

CameraBlock::CameraBlock(const Camera& camera, const Vec3& centre, const CameraErrors& errors)
    : centre_(centre),
      axis_(camera.axis()),
      depth_(std::max(camera.depth(centre), 10.0)),
      is_bounded_(errors.is_bounded) {
  const double field_mm = camera.pixel_size(depth_).cwiseProduct(Vec2(camera.width(), camera.height())).maxCoeff();
  const Mat3 along = axis_ * axis_.transpose();
  // Each row is an error of the machine, in its deviations. The source is off by the translation and by its own move.
  errors_from_values_.block<3, 3>(0, 0) = Mat3::Identity() / errors.shift_mm;
  errors_from_values_.block<3, 3>(3, 3) = Mat3::Identity() / (kLeverMm * radians(errors.turn_degrees));
  if (errors.focal_share == 0) {
    errors_from_values_.conservativeResize(kMostValues, 6);
    return;
  }
  errors_from_values_.block<3, 3>(0, 6) = Mat3::Identity() * kSourceMm / errors.shift_mm;
  errors_from_values_.block<3, 3>(6, 6) =
      kSourceMm *
      (along / (errors.focal_share * depth_) + (Mat3::Identity() - along) / (errors.principal_share * field_mm));
}

double CameraBlock::deviations(const Vector& values) const {
  const Vector errors = errors_from_values_.lazyProduct(values);
  return Mat3::Map(errors.data()).colwise().norm().maxCoeff();
}

Vec6 CameraBlock::step_of(const Vector& values) {
  return (Vec6() << values.head<3>(), values.segment<3>(3) / kLeverMm).finished();
}

Vec6 CameraBlock::values_of(const Vec6& step) {
  return (Vec6() << step.head<3>(), kLeverMm * step.tail<3>()).finished();
}

void CameraBlock::apply(const Vector& values, std::size_t owner, Placement& placement) const {
  constexpr double kNearest = 0.2;  // of its depth; the source must not pass the object
  Vec3 moved = size() == kMostValues ? Vec3(kSourceMm * values.tail<3>()) : Vec3::Zero();
  moved -= std::max(0.0, moved.dot(axis_) - (1 - kNearest) * depth_) * axis_;
  Affine intrinsics = Affine::Identity();
  intrinsics.linear() -= moved * axis_.transpose() / depth_;
  intrinsics.translation() = moved * axis_.dot(centre_) / depth_;
  placement.world_from_camera_world[owner] = motion_about(centre_, step_of(values)) * intrinsics;
}

void SourceDistanceBlock::apply(const Vector& values, std::size_t /*owner*/, Placement& placement) const {
  constexpr double kSharePerUnit = 0.06;  // about the deviation among CT scanners
  for (std::size_t i = 0; i < views_.size(); ++i) {
    if (const std::optional<SlotGeometry>& slot = views_[i].slot; slot && slot->fits_distance)
      placement.world_from_camera_world[i] =
          source_distance_scaling(views_[i].camera, slot->source_to_axis_mm, std::exp(kSharePerUnit * values[0]));
  }
}

DistortionBlock::DistortionBlock(const Camera& camera, double pixel_mm)
    : none_(camera.width(), camera.height()),
      radius_mm_(none_.radius() * pixel_mm),
      precisions_(2 * kDistortionTerms.size()) {
  for (const DistortionTerm& term : kDistortionTerms) {
    for (const std::complex<double> part : {std::complex<double>(1, 0), std::complex<double>(0, 1)}) {
      precisions_[std::ssize(modes_)] = std::pow(term.deviation * radius_mm_, -2);
      modes_.push_back(coefficients_of(term, part / radius_mm_));
    }
  }
}

Vector DistortionBlock::values_of(double pincushion, double twist_degrees) const {
  Vector values = Vector::Zero(size());
  values.head<2>() = radius_mm_ * Vec2(-pincushion, radians(twist_degrees));
  return values;
}

void DistortionBlock::apply(const Vector& values, std::size_t owner, Placement& placement) const {
  Distortion::Coefficients sum = Distortion::Coefficients::Zero();
  for (int k = 0; k < size(); ++k) sum += values[k] * modes_[k];
  placement.distortions.insert_or_assign(owner, Distortion(none_.width(), none_.height(), sum));
}

void DistortionBlock::write_motions(const RayPoint& ray, Eigen::Ref<Eigen::Matrix3Xd> motions) const {
  const Distortion::Terms terms = none_.radius() * none_.terms(ray.stored_pixel);
  for (int k = 0; k < size(); ++k) motions.col(k) = ray.per_pixel * Vec2(modes_[k].lazyProduct(terms));
}

}  // namespace rayfit
