#pragma once

#include <array>
#include <cmath>

#include "core/backend/host_device.h"

namespace rayfit {

using Size3 = std::array<int, 3>;
using Float3 = std::array<float, 3>;

/// One picture to take of a volume: a fan of rays through a window of the detector.
///
/// Rays are summed by Joseph's method, one bilinear sample in each voxel plane across `axis`. Vectors are in voxel
/// indices, in the order that `marching_order(axis)` gives, so their last component always counts planes.
struct Shot {
  Float3 source;
  Float3 corner;  ///< direction of the ray through the window's first pixel
  Float3 per_column;
  Float3 per_row;
  /// Squared length of a direction in mm, as a polynomial in the window's pixel: 1, x, y, xx, xy, yy.
  std::array<float, 6> squared_mm;
  int axis;
  int width;  ///< 0 if the volume casts no shadow on the detector
  int height;
  int left;  ///< the window's first pixel on the detector
  int top;
};

/// The volume's axes as (columns, rows, planes) when marching along `axis`.
RAYFIT_HOST_DEVICE Size3 marching_order(int axis) { return {axis == 0 ? 1 : 0, axis == 2 ? 1 : 2, axis}; }

RAYFIT_HOST_DEVICE Size3 marching_size(const Size3& size, int axis) {
  return {axis == 0 ? size[1] : size[0], axis == 2 ? size[1] : size[2],
          axis == 0 ? size[0] : (axis == 1 ? size[1] : size[2])};
}

/// A ray meets plane k at column `column + k * column_slope` and row `row + k * row_slope`.
struct Ray {
  float column;
  float row;
  float column_slope;
  float row_slope;
  float step_mm;
  int begin;  ///< planes [begin, end) count in full
  int end;
  int source_plane;  ///< the plane that holds the source counts by `source_weight`
  float source_weight;
};

/// Narrows [low, high] to the planes where `at + k * slope` is within a sample's reach of `count` voxels.
RAYFIT_HOST_DEVICE void clip_to_voxels(float at, float slope, int count, float& low, float& high) {
  const float inverse = 1.0F / (fabsf(slope) < 1e-9F ? 1e-9F : slope);
  const float enter = (-1.0F - at) * inverse;
  const float leave = (static_cast<float>(count) - at) * inverse;
  low = fmaxf(low, fminf(enter, leave));
  high = fminf(high, fmaxf(enter, leave));
}

/// Whether a direction runs along the marching axis more than along the others. Ties go to the lowest axis.
RAYFIT_HOST_DEVICE bool is_main_axis(const Float3& direction, int axis) {
  const float along = fabsf(direction[2]);
  const float first = fabsf(direction[0]);
  const float second = fabsf(direction[1]);
  return (axis == 0 ? along >= first : along > first) && (axis == 2 ? along > second : along >= second);
}

/// The ray of window pixel (x, y) in a volume of `size` (in marching order). With `main_axis_only`, a ray that runs
/// mainly along another axis is left empty, for that axis's shot to fill.
RAYFIT_HOST_DEVICE Ray make_ray(const Shot& shot, const Size3& size, float x, float y, bool main_axis_only) {
  const Float3 direction = {shot.corner[0] + x * shot.per_column[0] + y * shot.per_row[0],
                            shot.corner[1] + x * shot.per_column[1] + y * shot.per_row[1],
                            shot.corner[2] + x * shot.per_column[2] + y * shot.per_row[2]};
  Ray ray{};
  if (direction[2] == 0.0F || (main_axis_only && !is_main_axis(direction, shot.axis))) return ray;

  const float per_plane = 1.0F / direction[2];
  const auto& mm = shot.squared_mm;
  ray.step_mm = sqrtf(mm[0] + x * (mm[1] + x * mm[3] + y * mm[4]) + y * (mm[2] + y * mm[5])) * fabsf(per_plane);
  ray.column_slope = direction[0] * per_plane;
  ray.row_slope = direction[1] * per_plane;
  ray.column = shot.source[0] - shot.source[2] * ray.column_slope;
  ray.row = shot.source[1] - shot.source[2] * ray.row_slope;

  const auto planes = static_cast<float>(size[2]);
  const float source_plane = floorf(shot.source[2] + 0.5F);
  const bool ascends = direction[2] > 0.0F;
  float low = ascends ? fmaxf(0.0F, source_plane + 1.0F) : 0.0F;
  float high = ascends ? planes - 1.0F : fminf(planes, source_plane) - 1.0F;
  clip_to_voxels(ray.column, ray.column_slope, size[0], low, high);
  clip_to_voxels(ray.row, ray.row_slope, size[1], low, high);
  if (low <= high) {
    ray.begin = static_cast<int>(ceilf(low));
    ray.end = static_cast<int>(floorf(high)) + 1;
  }
  if (source_plane >= 0.0F && source_plane < planes) {
    ray.source_plane = static_cast<int>(source_plane);
    ray.source_weight = 0.5F + (ascends ? source_plane - shot.source[2] : shot.source[2] - source_plane);
  }
  return ray;
}

/// The line integral of share `part` of `parts` of a ray. `sample(column, row, plane)` is bilinear, and 0 outside.
template <class Sampler>
RAYFIT_HOST_DEVICE float integrate(const Ray& ray, const Sampler& sample, int part = 0, int parts = 1) {
  const int share = (ray.end - ray.begin + parts - 1) / parts;
  const int begin = ray.begin + part * share;
  const int end = begin + share < ray.end ? begin + share : ray.end;
  float sum = 0.0F;
  auto k = static_cast<float>(begin);
#ifdef __CUDA_ARCH__
#pragma unroll 8
#endif
  for (int plane = begin; plane < end; ++plane) {
    sum += sample(ray.column + k * ray.column_slope, ray.row + k * ray.row_slope, plane);
    k += 1.0F;
  }
  if (part == 0 && ray.source_weight > 0.0F) {
    k = static_cast<float>(ray.source_plane);
    sum += ray.source_weight * sample(ray.column + k * ray.column_slope, ray.row + k * ray.row_slope, ray.source_plane);
  }
  return sum * ray.step_mm;
}

}  // namespace rayfit
