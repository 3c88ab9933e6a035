#include "core/geometry/camera.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace rayfit {

namespace {

/// The matrix with its rows that hold `w` multiplied.
Mat34 with_depth_scaled(const Mat34& projection, Travel travel, double factor) {
  return Vec3(travel == Travel::across ? 1 : factor, travel == Travel::down ? 1 : factor, factor).asDiagonal() *
         projection;
}

}  // namespace

Camera::Camera(const Mat34& projection, int width, int height, Travel travel)
    : width_(width), height_(height), travel_(travel) {
  const Mat3 linear = projection.leftCols<3>();
  const double scale = linear.row(2).norm();
  if (!projection.allFinite() || !(std::abs(linear.determinant()) > 1e-9 * linear.rowwise().norm().prod())) {
    throw InputError("the projection is singular, so it describes no camera with a point source");
  }
  projection_ = std::abs(scale - 1) < 1e-14 ? projection : with_depth_scaled(projection, travel, 1 / scale);
  point_from_seen_ = projection_.leftCols<3>().inverse();
  first_source_ = -point_from_seen_ * projection_.col(3);
  if (!point_from_seen_.allFinite() || !first_source_.allFinite()) {
    throw InputError("the projection is singular: its numbers are too far apart in size");
  }
}

Camera Camera::from_detector(const Vec3& source, const Vec3& first_pixel, const Vec3& column_step, const Vec3& row_step,
                             int width, int height, Travel travel) {
  Mat3 point_from_seen;
  point_from_seen << column_step, row_step, first_pixel - source;
  Mat34 projection;
  projection.leftCols<3>() = point_from_seen.inverse();
  projection.col(3) = -projection.leftCols<3>() * source;
  return {projection, width, height, travel};
}

Eigen::Matrix<double, 3, 2> Camera::pixel_steps(double depth) const {
  return point_from_seen_.leftCols<2>() *
         Vec2(travel_ == Travel::across ? 1 : depth, travel_ == Travel::down ? 1 : depth).asDiagonal();
}

double Camera::detector_depth(const Vec2& pixel_spacing_mm) const {
  const Vec2 depths = pixel_spacing_mm.cwiseQuotient(pixel_size(1));
  return is_slot() ? depths[1 - travel_axis()] : std::sqrt(depths.prod());
}

Vec2 Camera::project(const Vec3& point) const {
  const Vec3 seen = projection_ * point.homogeneous();
  Vec2 pixel = seen.hnormalized();
  if (is_slot()) pixel[travel_axis()] = seen[travel_axis()];
  return pixel;
}

bool Camera::sees(const Vec3& point, double margin) const {
  if (depth(point) <= 0) return false;
  const Vec2 offset = (project(point) - middle()).cwiseAbs();
  return offset.x() <= (0.5 + margin) * width_ && offset.y() <= (0.5 + margin) * height_;
}

Camera Camera::reversed() const { return with_projection(with_depth_scaled(projection_, travel_, -1)); }

Camera Camera::warped(const Eigen::Affine2d& new_from_old, int width, int height) const {
  Mat34 projection = new_from_old.matrix() * projection_;
  if (const int axis = travel_axis(); is_slot()) {
    projection.row(axis) = new_from_old(axis, axis) * projection_.row(axis);
    projection(axis, 3) += new_from_old(axis, 2);
  }
  return {projection, width, height, travel_};
}

Camera Camera::resized(int width, int height) const {
  const Vec2 scale(static_cast<double>(width) / width_, static_cast<double>(height) / height_);
  return warped(Eigen::Translation2d((scale.array() - 1) / 2) * Eigen::Scaling(scale), width, height);
}

Camera Camera::cropped(int left, int top, int width, int height) const {
  return warped(Eigen::Affine2d(Eigen::Translation2d(-left, -top)), width, height);
}

Camera Camera::moved(const Affine& motion) const { return with_projection(projection_ * motion.inverse().matrix()); }

Camera Camera::mirrored() const {
  return warped(Eigen::Translation2d(width_ - 1, 0) * Eigen::Scaling(-1.0, 1.0), width_, height_);
}

std::optional<Vec3> where_views_cross(std::span<const Camera> cameras) {
  constexpr double kLeastDepthMm = 1;
  Mat3 normal = Mat3::Zero();
  Vec3 right_side = Vec3::Zero();
  double widest = 0;
  for (const Camera& camera : cameras) {
    const Vec3 direction = camera.ray(camera.middle()).normalized();
    const Mat3 across = Mat3::Identity() - direction * direction.transpose();
    normal += across;
    right_side += across * camera.source();
    widest = std::max(widest, direction.cross(cameras[0].ray(cameras[0].middle()).normalized()).norm());
  }
  if (widest < kLeastParallaxSine) return std::nullopt;
  Vec3 point = normal.inverse() * right_side;
  const auto at_source = [&](const Camera& camera) { return std::abs(camera.depth(point)) < kLeastDepthMm; };
  if (std::ranges::any_of(cameras, at_source)) return std::nullopt;
  return point;
}

}  // namespace rayfit
