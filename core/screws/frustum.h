#pragma once

#include <span>

#include "core/cpu/metal_kernels.h"
#include "core/geometry/algebra.h"
#include "core/geometry/camera.h"

namespace rayfit {

/// Indexed by column and row.
using PixelArray = Eigen::ArrayXXf;
using PixelBox = Eigen::AlignedBox2i;

/// Of a `PixelArray`, or a block of one.
template <class Plane>
auto rows_of(Plane&& plane) {
  return cpu::Rows<std::remove_pointer_t<decltype(plane.data())>>{
      plane.data(), plane.outerStride(), static_cast<int>(plane.rows()), static_cast<int>(plane.cols())};
}

/// A solid of revolution whose cross-section changes evenly from one end to the other.
struct Frustum {
  Vec3 from;
  Vec3 to;
  double from_radius = 0;
  double to_radius = 0;
  double density = 1;

  /// But for rounding.
  [[nodiscard]] bool is_same_as(const Frustum& other) const;
};

/// Some frustums, ready to be drawn in one view.
class ProjectedParts {
 public:
  ProjectedParts() = default;
  ProjectedParts(std::span<const Frustum> parts, const Camera& camera) { add(parts, camera); }
  void add(std::span<const Frustum> parts, const Camera& camera);

  /// The pixels that may show any of them.
  [[nodiscard]] const PixelBox& footprint() const { return footprint_; }
  [[nodiscard]] PixelBox footprint_in(int first_row, int last_row) const;

  /// Adds each ray's path through them in mm, times their density. `corner` is the pixel at which `path` begins.
  /// The rays are staggered within their pixels, so that a slight blur leaves no aliasing.
  void add_to(PixelArray& path, const Eigen::Vector2i& corner, float sign = 1) const;

 private:
  std::vector<cpu::FrustumRays> rays_;
  PixelBox footprint_;
};

}  // namespace rayfit
