#include "core/registration/relative_pose.h"

#include <fmt/ranges.h>

#include "core/registration/points.h"

namespace rayfit {
namespace {

/// Where the fitted cameras stand in the world moves all pieces alike, so it is left out.
const std::optional<Uncertainty>& own_uncertainty(const Evidence& evidence) {
  return evidence.with_cameras_held ? evidence.with_cameras_held : evidence.uncertainty;
}

/// A locked axis has no interval, though the piece may have moved along it.
bool is_measured_in_all_axes(const Evidence& evidence) {
  const std::optional<Uncertainty>& own = own_uncertainty(evidence);
  if (!own) return false;
  const Vector variances = eigensystem_of(own->steps).values;
  return variances[0] > 1e-14 * variances[5];
}

/// Of the step about `centre`, in the world.
Mat6 own_covariance(const Evidence& evidence, const Volume& volume, const Vec3& centre) {
  const Uncertainty& own = own_uncertainty(evidence).value();
  Mat6 carried = Mat6::Identity();
  carried.topRows<3>() = velocity_of(centre - own.centre);
  Mat6 covariance = congruent(carried, own.covariance());
  const double of_parts = evidence.bound.value_or(ErrorBound{}).of_parts_mm / radius_of(Mat3::Identity());
  covariance.diagonal().head<3>().array() += of_parts * of_parts;
  const double radius_mm = volume.spacing().cwiseProduct(Eigen::Vector3i(volume.size.data()).cast<double>()).norm() / 2;
  covariance.diagonal().tail<3>().array() += std::pow(of_parts / radius_mm, 2);
  return covariance;
}

/// What fitted cameras leave open of a point of the world against an object: that of the rays which meet there.
Mat3 covariance_of_rays(const ObjectOutcome& object, std::span<const ViewOutcome> views, const Vec3& point) {
  const Eigen::Vector4d in_volume = (object.world_from_volume.inverse() * point).homogeneous();
  Mat3 precision = Mat3::Zero();
  for (std::size_t view = 0; view < object.ray_variances.size(); ++view) {
    const Mat3 across = across_ray(Mat3::Identity(), views[view].camera.ray_to(point));
    const double variance = std::max(std::abs(in_volume.dot(object.ray_variances[view] * in_volume)), 1e-9);
    // Without parallax, the pieces' own intervals hold all that is known of depth.
    if (!object.evidence.has_parallax) return variance * across;
    precision += across / variance;
  }
  return object.ray_variances.empty() ? precision : precision.inverse();
}

}  // namespace

std::string RelativePose::in_words() const {
  const auto list = [](const Vec3& values, const Vec3& half_widths) {
    std::array<std::string, 3> each;
    for (int i = 0; i < 3; ++i) each[i] = fmt::format("{:+.2f} ± {:.2f}", values[i], half_widths[i]);
    return fmt::format("({})", fmt::join(each, ", "));
  };
  return fmt::format("Against '{}' it has moved by {} mm and rotated by {}° (95%, the CT's axes, {}).", reference,
                     list(translation_mm, translation_half_widths_mm),
                     list(rotation_degrees, rotation_half_widths_degrees), name_of(verdict));
}

std::optional<RelativeError> relative_error(std::span<const Object> objects, const Outcome& outcome, std::size_t own,
                                            std::size_t reference) {
  const Evidence& evidence = outcome.objects[own].evidence;
  if (!is_measured_in_all_axes(evidence) || !is_measured_in_all_axes(outcome.objects[reference].evidence))
    return std::nullopt;
  RelativeError error{own_uncertainty(evidence).value().centre, Mat6::Zero()};
  for (const std::size_t i : {own, reference}) {
    const ObjectOutcome& one = outcome.objects[i];
    error.covariance += own_covariance(one.evidence, *objects[i].volume, error.centre);
    if (one.evidence.with_cameras_held)
      error.covariance.topLeftCorner<3, 3>() += covariance_of_rays(one, outcome.views, error.centre);
  }
  return error;
}

std::optional<RelativePose> relative_pose(std::span<const Object> objects, const Outcome& outcome, std::size_t piece) {
  std::optional<std::size_t> before;
  for (std::size_t i = 0; i < piece; ++i) {
    if (objects[piece].whole && objects[i].whole == objects[piece].whole) before = i;
  }
  if (!before) return std::nullopt;
  const ObjectOutcome& own = outcome.objects[piece];
  const ObjectOutcome& reference = outcome.objects[*before];
  const std::optional<RelativeError> error = relative_error(objects, outcome, piece, *before);
  if (!error) return std::nullopt;

  const Vec3& centre = error->centre;
  const Mat6& covariance = error->covariance;
  const Mat3 ct_from_world = reference.world_from_volume.linear().transpose();
  const auto half_widths = [&](int first) -> Vec3 {
    const Vec3 variances = congruent(ct_from_world, covariance.block<3, 3>(first, first)).diagonal();
    return variances.allFinite() ? Vec3(Uncertainty::kDeviations * variances.cwiseAbs().cwiseSqrt())
                                 : Vec3::Constant(kUnknownMm);
  };
  RelativePose relative{reference.name, reference.world_from_volume.inverse() * own.world_from_volume,
                        own.world_from_volume.inverse() * centre};
  relative.translation_mm = relative.reference_from_piece * relative.centre - relative.centre;
  relative.rotation_degrees = degrees(1) * vector_from_rotation(relative.reference_from_piece.linear());
  relative.translation_half_widths_mm = half_widths(0);
  relative.rotation_half_widths_degrees = (degrees(1) * half_widths(3)).cwiseMin(180);
  relative.verdict = std::max(own.as_pose_alone().verdict, reference.as_pose_alone().verdict);
  return relative;
}

}  // namespace rayfit
