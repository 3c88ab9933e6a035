#include "core/geometry/camera.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace rayfit {

Camera::Camera(const Mat34& projection, int width, int height) : width_(width), height_(height) {
  const Mat3 linear = projection.leftCols<3>();
  const double scale = linear.row(2).norm();
  if (!projection.allFinite() || !(std::abs(linear.determinant()) > 1e-9 * linear.rowwise().norm().prod())) {
    throw InputError("the projection is singular, so it describes no camera with a point source");
  }
  projection_ = std::abs(scale - 1) < 1e-14 ? projection : Mat34(projection / scale);
  ray_from_pixel_ = projection_.leftCols<3>().inverse();
  source_ = -ray_from_pixel_ * projection_.col(3);
  if (!ray_from_pixel_.allFinite() || !source_.allFinite()) {
    throw InputError("the projection is singular: its numbers are too far apart in size");
  }
}

Camera Camera::from_detector(const Vec3& source, const Vec3& first_pixel, const Vec3& column_step, const Vec3& row_step,
                             int width, int height) {
  Mat3 ray_from_pixel;
  ray_from_pixel << column_step, row_step, first_pixel - source;
  Mat34 projection;
  projection.leftCols<3>() = ray_from_pixel.inverse();
  projection.col(3) = -projection.leftCols<3>() * source;
  return {projection, width, height};
}

bool Camera::sees(const Vec3& point, double margin) const {
  if (depth(point) <= 0) return false;
  const Vec2 offset = (project(point) - middle()).cwiseAbs();
  return offset.x() <= (0.5 + margin) * width_ && offset.y() <= (0.5 + margin) * height_;
}

Camera Camera::resized(int width, int height) const {
  const double across = static_cast<double>(width) / width_;
  const double down = static_cast<double>(height) / height_;
  Mat3 new_from_old;
  new_from_old << across, 0, (across - 1) / 2, 0, down, (down - 1) / 2, 0, 0, 1;
  return {new_from_old * projection_, width, height};
}

Camera Camera::cropped(int left, int top, int width, int height) const {
  return {projection_ - Vec3(left, top, 0) * projection_.row(2), width, height};
}

Camera Camera::moved(const Rigid& motion) const { return {projection_ * motion.inverse().matrix(), width_, height_}; }

Camera Camera::mirrored() const {
  Mat34 projection = projection_;
  projection.row(0) = (width_ - 1) * projection_.row(2) - projection_.row(0);
  return {projection, width_, height_};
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
