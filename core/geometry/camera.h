#pragma once

#include <optional>
#include <span>

#include "core/geometry/rigid.h"

namespace rayfit {

/// A pinhole X-ray camera: `w (u, v, 1) = P (x, y, z, 1)`, with `w` the depth in mm along the beam.
/// Mirrored views, oblong pixels and an off-centre principal point are all just other matrices.
class Camera {
 public:
  /// Takes a matrix of any scale, whose sign says where the beam is. Throws InputError if it is no camera.
  Camera(const Mat34& projection, int width, int height);

  /// From the source, the centre of pixel (0, 0) and the steps to the next column and row, all in the world.
  static Camera from_detector(const Vec3& source, const Vec3& first_pixel, const Vec3& column_step,
                              const Vec3& row_step, int width, int height);

  [[nodiscard]] const Mat34& projection() const { return projection_; }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] const Vec3& source() const { return source_; }
  /// Takes (u, v, 1) to the direction of that pixel's ray, scaled to gain 1 mm of depth.
  [[nodiscard]] const Mat3& ray_from_pixel() const { return ray_from_pixel_; }
  [[nodiscard]] Vec3 ray(const Vec2& pixel) const { return ray_from_pixel_ * pixel.homogeneous(); }
  /// The detector's normal, away from the source.
  [[nodiscard]] Vec3 axis() const { return projection_.row(2).head<3>(); }
  [[nodiscard]] Vec2 middle() const { return {(width_ - 1) / 2.0, (height_ - 1) / 2.0}; }
  /// The size of a pixel at a depth of 1 mm.
  [[nodiscard]] Vec2 pixel_pitch() const { return {ray_from_pixel_.col(0).norm(), ray_from_pixel_.col(1).norm()}; }
  /// The depth at which the pixels are as large as the detector's.
  [[nodiscard]] double detector_depth(const Vec2& pixel_spacing_mm) const {
    return std::sqrt(pixel_spacing_mm.prod() / pixel_pitch().prod());
  }

  [[nodiscard]] double depth(const Vec3& point) const { return axis().dot(point) + projection_(2, 3); }
  [[nodiscard]] Vec2 project(const Vec3& point) const { return (projection_ * point.homogeneous()).hnormalized(); }
  /// Whether the point is in the beam, or within `margin` of the image's size beyond it.
  [[nodiscard]] bool sees(const Vec3& point, double margin = 0) const;

  /// The same lines of sight, on the other side of the source.
  [[nodiscard]] Camera reversed() const { return {-projection_, width_, height_}; }
  /// The same field in another number of pixels.
  [[nodiscard]] Camera resized(int width, int height) const;
  [[nodiscard]] Camera cropped(int left, int top, int width, int height) const;
  [[nodiscard]] Camera moved(const Rigid& motion) const;
  /// The camera of the image with its columns reversed.
  [[nodiscard]] Camera mirrored() const;

 private:
  Mat34 projection_;
  Mat3 ray_from_pixel_;
  Vec3 source_;
  int width_;
  int height_;
};

/// The point nearest to all central rays; none if they are all but parallel, or meet at a source.
std::optional<Vec3> where_views_cross(std::span<const Camera> cameras);

/// Views whose central rays are closer to parallel than this, about 3 degrees, see no depth.
inline constexpr double kLeastParallaxSine = 0.05;

}  // namespace rayfit
