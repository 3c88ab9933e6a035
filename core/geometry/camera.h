#pragma once

#include <optional>
#include <span>

#include "core/backend/ray.h"
#include "core/base/names.h"
#include "core/geometry/rigid.h"

namespace rayfit {

template <>
struct Names<Travel> {
  static constexpr std::array values{"none", "across", "down"};
};

/// An X-ray camera. A pinhole has `w (u, v, 1) = P (x, y, z, 1)`, with `w` the depth in mm along the beam.
/// A slot camera's source travels, and its rays fan out only across that way: `(w u, v, w) = P (x, y, z, 1)` if it
/// travels down the image. Mirrored views, oblong pixels and an off-centre principal point are all just other matrices.
class Camera {
 public:
  /// Takes a matrix whose rows with `w` have any scale, and whose sign says where the beam is. Throws InputError if it
  /// is no camera.
  Camera(const Mat34& projection, int width, int height, Travel travel = Travel::none);

  /// From the source and the centre of pixel (0, 0), and the steps to the next column and row, all in the world.
  static Camera from_detector(const Vec3& source, const Vec3& first_pixel, const Vec3& column_step,
                              const Vec3& row_step, int width, int height, Travel travel = Travel::none);

  [[nodiscard]] const Mat34& projection() const { return projection_; }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] Travel travel() const { return travel_; }
  [[nodiscard]] bool is_slot() const { return travel_ != Travel::none; }
  /// The image's axis along which a slot camera's source travels.
  [[nodiscard]] int travel_axis() const { return travel_ == Travel::across ? 0 : 1; }

  [[nodiscard]] Vec3 source(const Vec2& pixel) const {
    return is_slot() ? Vec3(first_source_ + pixel[travel_axis()] * point_from_seen_.col(travel_axis())) : first_source_;
  }
  /// That of the image's middle.
  [[nodiscard]] Vec3 source() const { return source(middle()); }
  /// The direction of a pixel's ray, scaled to gain 1 mm of depth.
  [[nodiscard]] Vec3 ray(Vec2 pixel) const {
    if (is_slot()) pixel[travel_axis()] = 0;
    return point_from_seen_ * pixel.homogeneous();
  }
  [[nodiscard]] Vec3 point_at(const Vec2& pixel, double depth) const { return source(pixel) + depth * ray(pixel); }
  /// From the source that sees a point to that point.
  [[nodiscard]] Vec3 ray_to(const Vec3& point) const {
    return point - (is_slot() ? source(Vec2::Constant(projection_.row(travel_axis()).dot(point.homogeneous())))
                              : first_source_);
  }
  /// The same for a point of a volume, along that volume's axes.
  [[nodiscard]] Vec3 ray_in(const Rigid& world_from_volume, const Vec3& point) const {
    return world_from_volume.linear().transpose() * ray_to(world_from_volume * point);
  }
  /// The detector's normal, away from the source.
  [[nodiscard]] Vec3 axis() const { return projection_.row(2).head<3>(); }
  [[nodiscard]] Vec2 middle() const { return {(width_ - 1) / 2.0, (height_ - 1) / 2.0}; }
  /// To the next column and the next row, at a depth.
  [[nodiscard]] Eigen::Matrix<double, 3, 2> pixel_steps(double depth) const;
  [[nodiscard]] Vec2 pixel_size(double depth) const { return pixel_steps(depth).colwise().norm(); }
  /// The depth at which the pixels are as large as the detector's.
  [[nodiscard]] double detector_depth(const Vec2& pixel_spacing_mm) const;

  [[nodiscard]] double depth(const Vec3& point) const { return axis().dot(point) + projection_(2, 3); }
  [[nodiscard]] Vec2 project(const Vec3& point) const;
  /// Whether the point is in the beam, or within `margin` of the image's size beyond it.
  [[nodiscard]] bool sees(const Vec3& point, double margin = 0) const;

  /// The same lines of sight, on the other side of the source.
  [[nodiscard]] Camera reversed() const;
  /// Of the same size and kind.
  [[nodiscard]] Camera with_projection(const Mat34& projection) const { return {projection, width_, height_, travel_}; }
  /// The same rays in other pixels. A slot camera's can only be scaled and shifted.
  [[nodiscard]] Camera warped(const Eigen::Affine2d& new_from_old, int width, int height) const;
  /// The same field in another number of pixels.
  [[nodiscard]] Camera resized(int width, int height) const;
  [[nodiscard]] Camera cropped(int left, int top, int width, int height) const;
  [[nodiscard]] Camera moved(const Affine& motion) const;
  /// The camera of the image with its columns reversed.
  [[nodiscard]] Camera mirrored() const;

 private:
  Mat34 projection_;
  Mat3 point_from_seen_;  ///< the inverse of its left part
  Vec3 first_source_;
  int width_;
  int height_;
  Travel travel_;
};

/// The point nearest to all central rays; none if they are all but parallel, or meet at a source.
std::optional<Vec3> where_views_cross(std::span<const Camera> cameras);

/// Views whose central rays are closer to parallel than this, about 3 degrees, see no depth.
inline constexpr double kLeastParallaxSine = 0.05;

}  // namespace rayfit
