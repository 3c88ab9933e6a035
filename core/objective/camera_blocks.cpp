#include "core/objective/camera_blocks.h"

#include <complex>

namespace rayfit {
namespace {

constexpr double kLeverMm = 100;  // a turn counts by how far it moves a point this far away
constexpr double kSourceMm = 10;  // that the source moves for a shadow to change by about 1 mm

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

FreeCameraBlock::FreeCameraBlock(int view, const Camera& camera, const Vec3& centre, const CameraErrors& errors)
    : view_(view), centre_(centre), axis_(camera.axis()), depth_(std::max(camera.depth(centre), 10.0)) {
  const double field_mm = depth_ * camera.pixel_pitch().cwiseProduct(Vec2(camera.width(), camera.height())).maxCoeff();
  const Mat3 along = axis_ * axis_.transpose();
  // Each row is an error of the machine, in its deviations. The source is off by the shift and by its own move.

  errors_from_parameters_.block<3, 3>(0, 0) = Mat3::Identity() / errors.shift_mm;
  errors_from_parameters_.block<3, 3>(0, 6) = Mat3::Identity() * kSourceMm / errors.shift_mm;
  errors_from_parameters_.block<3, 3>(3, 3) = Mat3::Identity() / (kLeverMm * radians(errors.turn_degrees));
  errors_from_parameters_.block<3, 3>(6, 6) =
      kSourceMm *
      (along / (errors.focal_share * depth_) + (Mat3::Identity() - along) / (errors.principal_share * field_mm));
}

double FreeCameraBlock::deviations(std::span<const double> parameters) const {
  const Vector errors = errors_from_parameters_.lazyProduct(Vector::Map(parameters.data(), size()));
  return Mat3::Map(errors.data()).colwise().norm().maxCoeff();
}

Vec6 FreeCameraBlock::step_of(std::span<const double> parameters) {
  Vec6 step(parameters.data());
  step.tail<3>() /= kLeverMm;
  return step;
}

Vec6 FreeCameraBlock::parameters_of(const Vec6& step) {
  return (Vec6() << step.head<3>(), kLeverMm * step.tail<3>()).finished();
}

void FreeCameraBlock::apply(std::span<const double> parameters, Placement& placement) const {
  constexpr double kNearest = 0.2;  // of its depth; the source must not pass the object
  Vec3 moved = kSourceMm * Vec3(&parameters[6]);
  moved -= std::max(0.0, moved.dot(axis_) - (1 - kNearest) * depth_) * axis_;
  Affine intrinsics = Affine::Identity();
  intrinsics.linear() -= moved * axis_.transpose() / depth_;
  intrinsics.translation() = moved * axis_.dot(centre_) / depth_;
  placement.world_from_camera_world[view_] = motion_about(centre_, step_of(parameters)) * intrinsics;
}

DistortionBlock::DistortionBlock(int view, const Camera& camera, double pixel_mm)
    : view_(view), none_(camera.width(), camera.height()), radius_mm_(none_.radius() * pixel_mm) {
  prior_ = {Vector::Zero(2 * kDistortionTerms.size()),
            Matrix::Zero(2 * kDistortionTerms.size(), 2 * kDistortionTerms.size())};
  for (const DistortionTerm& term : kDistortionTerms) {
    for (const std::complex<double> part : {std::complex<double>(1, 0), std::complex<double>(0, 1)}) {
      prior_.precision.diagonal()[std::ssize(modes_)] = std::pow(term.deviation * radius_mm_, -2);
      modes_.push_back(coefficients_of(term, part / radius_mm_));
    }
  }
}

Vector DistortionBlock::parameters_of(double pincushion, double twist_degrees) const {
  Vector parameters = Vector::Zero(size());
  parameters.head<2>() = radius_mm_ * Vec2(-pincushion, radians(twist_degrees));
  return parameters;
}

void DistortionBlock::apply(std::span<const double> parameters, Placement& placement) const {
  Distortion::Coefficients sum = Distortion::Coefficients::Zero();
  for (std::size_t k = 0; k < modes_.size(); ++k) sum += parameters[k] * modes_[k];
  placement.distortions.insert_or_assign(view_, Distortion(none_.width(), none_.height(), sum));
}

void DistortionBlock::write_motions(const RayPoint& point, Eigen::Ref<Eigen::Matrix3Xd> motions) const {
  if (point.view != view_) return;
  const Distortion::Terms terms = none_.radius() * none_.terms(point.stored_pixel);
  for (int k = 0; k < size(); ++k) motions.col(k) = point.per_pixel * Vec2(modes_[k].lazyProduct(terms));
}

}  // namespace rayfit
