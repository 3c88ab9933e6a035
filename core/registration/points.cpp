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

/// An outcome's errors as 95% radii: in space or, where depth is weak, the widest across any view's beam.
class Radii {
 public:
  Radii(const Object& object, std::span<const ViewOutcome> views, const ObjectOutcome& found)
      : probes_(probes_of(object)), views_(views), found_(found) {}

  [[nodiscard]] ErrorBound at_target(std::size_t probe) const {
    const PlaceErrors& errors = found_.errors;
    const Mat3 of_parts = probe < errors.of_places.size() ? errors.of_places[probe] : Mat3::Zero();
    ErrorBound widest;
    for (std::size_t view = 0; view < views_.size(); ++view) {
      const auto widen = [&](double& mm, const Mat3& error) { mm = std::max(mm, radius(error, probes_[probe], view)); };
      widen(widest.mm, noise_at(probe, view) + of_parts + errors.of_cameras);
      widen(widest.of_noise_mm, noise_at(probe, view));
      widen(widest.of_parts_mm, of_parts);
      widen(widest.of_cameras_mm, errors.of_cameras);
    }
    return widest;
  }

  [[nodiscard]] ErrorBound over_bone() const {
    // The parts' error holds some of the same noise, and a mean scatters less than each of its points.
    constexpr double kMeanOverRadius = 0.7;
    const std::vector<Vec3>& bone = found_.errors.bone;
    const auto count = static_cast<double>(bone.size());
    ErrorBound bound{.of_noise_mm = found_.evidence.deformation_radius_mm, .of_parts_mm = found_.errors.of_parts_mm};
    const std::vector<Mat3> in_space = rigid_errors(found_, bone);
    const double per_deviation = radius_of(Vec3(1, 1, 0).asDiagonal());
    for (std::size_t view = 0; view < views_.size(); ++view) {
      // Only the rays know what is left once cameras were fitted.
      const Mat4 of_ray = ray_variance(view, false);
      double sum = 0;
      for (std::size_t i = 0; i < bone.size(); ++i) {
        sum += found_.errors.of_rays.empty() || !found_.evidence.depth_is_weak
                   ? radius(in_space[i], bone[i], view)
                   : per_deviation * std::sqrt(std::abs(bone[i].homogeneous().dot(of_ray * bone[i].homogeneous())));
      }
      bound.of_noise_mm = std::max(bound.of_noise_mm, kMeanOverRadius * sum / count);
      bound.of_cameras_mm = std::max(bound.of_cameras_mm, radius(found_.errors.of_cameras, bone[0], view));
    }
    bound.mm = std::hypot(bound.of_noise_mm, bound.of_parts_mm, bound.of_cameras_mm);
    return bound;
  }

  [[nodiscard]] Mat4 ray_variance(std::size_t view, bool with_model) const {
    Vector variances(kLattice);
    for (int n = 0; n < kLattice; ++n) {
      const std::size_t probe = probes_.size() - kLattice + n;
      const Mat3 error = noise_at(probe, view) + (with_model ? model_error_at(probes_[probe]) : Mat3::Zero());
      variances[n] = across_ray(error, ray_at(probes_[probe], view)).trace() / 2;
    }
    return quadratic_through(std::span(probes_).last(kLattice), variances);
  }

 private:
  [[nodiscard]] Mat3 noise_at(std::size_t probe, std::size_t view) const {
    const PlaceErrors& errors = found_.errors;
    if (errors.of_object.empty()) return kUnknownMm * kUnknownMm * Mat3::Identity();
    return errors.of_rays.empty() ? errors.of_object[probe]
                                  : Mat3(errors.of_object[probe] + errors.of_rays[view][probe]);
  }

  /// Where no bone was matched by itself.
  [[nodiscard]] Mat3 model_error_at(const Vec3& point) const {
    const PlaceErrors& errors = found_.errors;
    const std::vector<LocalMatch>& places = found_.evidence.places;
    Mat3 error = errors.of_cameras + std::pow(errors.of_parts_mm / radius_of(Mat3::Identity()), 2) * Mat3::Identity();
    for (std::size_t i = 0; i < errors.of_places.size(); ++i)
      error +=
          (errors.of_places[i] + places[i].move * places[i].move.transpose() / 2) / static_cast<double>(places.size());
    const std::optional<NonRigidResidual>& non_rigid = found_.evidence.non_rigid;
    if (!non_rigid || !parts_move(*non_rigid, found_.evidence.pixel_mm)) return error;
    const Vec3 move = non_rigid->deformation.displacement(point);
    return error + move * move.transpose() / 2;
  }

  [[nodiscard]] Vec3 ray_at(const Vec3& point, std::size_t view) const {
    return views_[view].camera.ray_in(found_.world_from_volume, point);
  }

  [[nodiscard]] double radius(const Mat3& error, const Vec3& point, std::size_t view) const {
    return radius_of(found_.evidence.depth_is_weak ? across_ray(error, ray_at(point, view)) : error);
  }

  std::vector<Vec3> probes_;
  std::span<const ViewOutcome> views_;
  const ObjectOutcome& found_;
};

}  // namespace

std::vector<Vec3> probes_of(const Object& object) {
  std::vector<Vec3> probes = object.targets();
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

  std::vector<Mat3> errors;
  for (std::size_t i = 0; uncertainty && i < probes.size(); ++i) {
    const Eigen::Matrix<double, 3, 6> velocity = found.world_from_volume.linear().transpose() *
                                                 velocity_of(found.world_from_volume * probes[i] - uncertainty->centre);
    errors.emplace_back(velocity * uncertainty->covariance() * velocity.transpose());
  }
  return errors;
}

void place_points(const Object& object, std::span<const ViewOutcome> views, ObjectOutcome& found) {
  const Radii radii(object, views, found);
  Evidence& evidence = found.evidence;
  found.points.clear();
  for (const auto& [label, point] : object.points) {
    const std::size_t probe = found.points.size();
    const Vec3 move = probe < evidence.places.size() ? evidence.places[probe].move : Vec3::Zero();
    PlacedPoint& placed = found.points[label] = {
        found.world_from_volume * (found.deformation.in_deformed(point) + move), {}, radii.at_target(probe).mm};
    for (const ViewOutcome& view : views) {
      const Vec2 corrected = view.camera.project(placed.world);
      const Vec2 stored = view.distortion ? view.distortion->stored(corrected) : corrected;
      placed.pixels.push_back(stored.allFinite() ? stored : corrected);
    }
  }
  found.ray_variances.clear();
  for (std::size_t view = 0; view < views.size(); ++view) found.ray_variances.push_back(radii.ray_variance(view, true));
  if (found.errors.bone.empty()) return;

  ErrorBound mean;
  const auto count = static_cast<double>(evidence.places.size());
  for (std::size_t i = 0; i < evidence.places.size(); ++i) {
    const ErrorBound own = radii.at_target(i);
    evidence.places[i].radius_mm = own.mm;
    mean = {mean.mm + own.mm / count, mean.of_noise_mm + own.of_noise_mm / count,
            mean.of_parts_mm + own.of_parts_mm / count, mean.of_cameras_mm + own.of_cameras_mm / count};
  }
  evidence.bound = evidence.places.empty() ? radii.over_bone() : mean;
}

}  // namespace rayfit
