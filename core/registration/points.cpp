#include "core/registration/points.h"

namespace rayfit {
namespace {

constexpr int kLattice = 27;

/// Through the lattice's variances, by least squares.
Mat4 quadratic_through(std::span<const Vec3> places, const Vector& variances) {
  const Vec3& centre = places[kLattice / 2];
  const double scale = std::max((places[0] - centre).norm(), 1e-9);
  Matrix terms(kLattice, 10);
  for (int n = 0; n < kLattice; ++n) {
    const Eigen::Vector4d x = ((places[n] - centre) / scale).homogeneous();
    for (int i = 0, k = 0; i < 4; ++i) {
      for (int j = 0; j <= i; ++j) terms(n, k++) = (i == j ? 1 : 2) * x[i] * x[j];
    }
  }
  const Matrix fit =
      Cholesky(gram_of(terms) + 1e-9 * Matrix::Identity(10, 10)).solve(product(terms.transpose(), variances));
  Mat4 form;
  for (int i = 0, k = 0; i < 4; ++i) {
    for (int j = 0; j <= i; ++j) form(i, j) = form(j, i) = fit(k++, 0);
  }
  const Mat4 scaled_from_volume = Affine(Eigen::Scaling(1 / scale) * Eigen::Translation3d(-centre)).matrix();
  return scaled_from_volume.transpose() * form * scaled_from_volume;
}

}  // namespace

std::vector<Vec3> probes_of(const Object& object) {
  std::vector<Vec3> probes;
  for (const auto& [label, point] : object.points) probes.push_back(point);
  const Vec3 last = Eigen::Vector3i(object.volume->size.data()).cast<double>().array() - 1;
  for (int n = 0; n < kLattice; ++n) {
    const Vec3 share = (Eigen::Array3i(n % 3, n / 3 % 3, n / 9).cast<double>() + 1) / 4;
    probes.push_back(object.volume->volume_from_voxel * share.cwiseProduct(last));
  }
  return probes;
}

double radius_of(const Mat3& covariance) {
  if (!covariance.allFinite()) return kUnknownMm;
  if (!(covariance.trace() > 0)) return 0;
  // Satterthwaite's degrees of freedom, and Wilson and Hilferty's quantile of chi-squared.
  constexpr double kNormalQuantile = 1.645;
  const double spread = 2 * covariance.squaredNorm() / (9 * covariance.trace() * covariance.trace());
  return std::sqrt(covariance.trace() * std::pow(1 - spread + kNormalQuantile * std::sqrt(spread), 3));
}

Mat3 across_ray(const Mat3& covariance, const Vec3& direction) {
  const Mat3 across = Mat3::Identity() - direction * direction.transpose() / direction.squaredNorm();
  return across * covariance * across;
}

std::vector<Mat3> rigid_errors(const ObjectOutcome& found, std::span<const Vec3> probes) {
  const std::optional<Uncertainty>& uncertainty = found.evidence.uncertainty;
  const std::optional<NonRigidResidual>& non_rigid = found.evidence.non_rigid;
  std::vector<Mat3> errors;
  for (std::size_t i = 0; uncertainty && i < probes.size(); ++i) {
    const Eigen::Matrix<double, 3, 6> velocity = found.world_from_volume.linear().transpose() *
                                                 velocity_of(found.world_from_volume * probes[i] - uncertainty->centre);
    Mat3& error = errors.emplace_back(velocity * uncertainty->covariance() * velocity.transpose());
    if (!non_rigid || !parts_move(*non_rigid, found.evidence.pixel_mm)) continue;
    const Vec3 move = non_rigid->deformation.displacement(probes[i]);
    error += move * move.transpose() / 2 + non_rigid->mean_mm * non_rigid->mean_mm / 12 * Mat3::Identity();
  }
  return errors;
}

void place_points(const Object& object, std::span<const ViewOutcome> views, ObjectOutcome& found) {
  const std::vector<Vec3> probes = probes_of(object);
  const Rigid volume_from_world = found.world_from_volume.inverse();
  const auto error_at = [&](std::size_t probe, std::size_t view) {
    const PlaceErrors& errors = found.errors;
    if (errors.of_object.empty()) return Mat3(kUnknownMm * kUnknownMm * Mat3::Identity());
    return errors.of_rays.empty() ? errors.of_object[probe]
                                  : Mat3(errors.of_object[probe] + errors.of_rays[view][probe]);
  };
  const auto error_across = [&](std::size_t probe, std::size_t view) {
    return across_ray(error_at(probe, view), probes[probe] - volume_from_world * views[view].camera.source());
  };
  found.points.clear();
  for (const auto& [label, point] : object.points) {
    const std::size_t probe = found.points.size();
    PlacedPoint& placed = found.points[label] = {found.world_from_volume * found.deformation.in_deformed(point), {}};
    for (std::size_t view = 0; view < views.size(); ++view) {
      const Vec2 corrected = views[view].camera.project(placed.world);
      const Vec2 stored = views[view].distortion ? views[view].distortion->stored(corrected) : corrected;
      placed.pixels.push_back(stored.allFinite() ? stored : corrected);
      placed.radius_mm = std::max(placed.radius_mm, radius_of(found.evidence.depth_is_weak ? error_across(probe, view)
                                                                                           : error_at(probe, view)));
    }
  }
  found.ray_variances.clear();
  for (std::size_t view = 0; view < views.size(); ++view) {
    Vector variances(kLattice);
    for (int n = 0; n < kLattice; ++n) variances[n] = error_across(object.points.size() + n, view).trace() / 2;
    found.ray_variances.push_back(quadratic_through(std::span(probes).last(kLattice), variances));
  }
}

}  // namespace rayfit
