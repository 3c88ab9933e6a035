#include "core/geometry/primitives.h"

#include <fmt/format.h>

#include "core/base/error.h"
#include "core/geometry/algebra.h"

namespace rayfit {
namespace {

/// A sphere or, with an axis, a circle across it. Its residual is infinite if the points are nearly flat.
RoundFit fit_round(std::span<const Vec3> points, const Vec3& axis) {
  constexpr double kLeastDepth = 0.04;  // of the points, over their width
  const Mat3 along = axis * axis.transpose();
  const auto count = static_cast<double>(points.size());
  Vec3 mean = Vec3::Zero();
  for (const Vec3& point : points) mean += point / count;
  std::vector<Vec3> arms;
  Mat3 scatter = Mat3::Zero();
  Vec3 moment = Vec3::Zero();
  for (const Vec3& point : points) {
    const Vec3& arm = arms.emplace_back((point - mean) - along * (point - mean));
    scatter += arm * arm.transpose();
    moment += arm.squaredNorm() * arm / 2;
  }
  const double spread = scatter.trace();
  scatter += spread * along;
  if (!(eigensystem_of(scatter).values[0] > kLeastDepth * kLeastDepth * spread)) return {.residual_mm = HUGE_VAL};

  // The linear fit shrinks a partial sphere, so Gauss-Newton steps on the true distances follow.
  Vec3 centre = scatter.inverse() * moment;
  RoundFit fit{.axis = axis};
  for (int step = 0; step < 6; ++step) {
    Vec3 mean_direction = Vec3::Zero();
    fit = {mean + centre, axis};
    for (const Vec3& arm : arms) {
      fit.radius_mm += (arm - centre).norm() / count;
      mean_direction += (arm - centre).normalized() / count;
    }
    Mat3 normal = along + 1e-12 * Mat3::Identity();
    Vec3 gradient = Vec3::Zero();
    for (const Vec3& arm : arms) {
      const Vec3 slope = (arm - centre).normalized() - mean_direction;
      const double miss = (arm - centre).norm() - fit.radius_mm;
      normal += slope * slope.transpose();
      gradient += miss * slope;
      fit.residual_mm = std::hypot(fit.residual_mm, miss / std::sqrt(count));
    }
    centre += normal.inverse() * gradient;
  }
  return fit;
}

void require_points(std::span<const Vec3> points, std::size_t least, const char* shape) {
  if (points.size() < least)
    throw InputError(fmt::format("a {} needs at least {} points, and there are {}", shape, least, points.size()));
}

RoundFit checked(const RoundFit& fit, const char* shape) {
  if (!std::isfinite(fit.residual_mm))
    throw InputError(fmt::format("the points nearly lie in one plane, and so fix no {}; spread them over it", shape));
  return fit;
}

}  // namespace

RoundFit fit_sphere(std::span<const Vec3> points) {
  require_points(points, 4, "sphere");
  return checked(fit_round(points, Vec3::Zero()), "sphere");
}

RoundFit fit_cylinder(std::span<const Vec3> points) {
  constexpr int kDirections = 1500;
  require_points(points, 8, "cylinder");
  // Points in one plane lie on many cylinders.
  static_cast<void>(checked(fit_round(points, Vec3::Zero()), "cylinder"));
  RoundFit best{.axis = Vec3::UnitZ(), .residual_mm = HUGE_VAL};
  const auto improves = [&](const Vec3& axis) {
    const RoundFit fit = fit_round(points, axis.normalized());
    if (!(fit.residual_mm < best.residual_mm)) return false;
    best = fit;
    return true;
  };
  for (int i = 0; i < kDirections; ++i)
    improves(
        rotation_from_angles({0, degrees(std::acos((i + 0.5) / kDirections)), 360 * std::numbers::phi * i}).col(2));
  for (double step = 0.05; step > 1e-7;) {
    const Vec3 first = step * best.axis.unitOrthogonal();
    const Vec3 second = best.axis.cross(first);
    if (!improves(best.axis + first) && !improves(best.axis - first) && !improves(best.axis + second) &&
        !improves(best.axis - second))
      step /= 2;
  }
  return checked(best, "cylinder");
}

}  // namespace rayfit
