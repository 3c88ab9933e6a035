#pragma once

#include <array>
#include <cmath>

#include "core/base/host_device.h"

namespace rayfit {

using Size3 = std::array<int, 3>;
using Float3 = std::array<float, 3>;

/// A rectangle of pixels.
struct Window {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
};

/// How a source moves over an image: not at all, from column to column, or from row to row.
enum class Travel { none, across, down };

/// One image to take of a volume: the rays through a window of the detector.
///
/// Rays are summed by Joseph's method, one bilinear sample in each voxel plane across `axis`. Vectors are in voxel
/// indices, in the order that `marching_order(axis)` gives, so their last component always counts planes.
struct Shot {
  Float3 source;  ///< of the window's first pixel
  Float3 corner;  ///< direction of the ray through the window's first pixel
  Float3 per_column;
  Float3 per_row;
  /// The products of the steps between voxels, in mm², for the pairs of axes 00, 01, 02, 11, 12 and 22.
  std::array<float, 6> gram;
  int axis;
  int width;  ///< 0 if the volume is not projected onto the detector
  int height;
  int left;  ///< the window's first pixel on the detector
  int top;
  Travel travel;
  Float3 source_step;  ///< for each pixel of travel, along which the direction stays

  bool operator==(const Shot&) const = default;
};

/// The volume's axes as (columns, rows, planes) when marching along `axis`.
RAYFIT_HOST_DEVICE Size3 marching_order(int axis) { return {axis == 0 ? 1 : 0, axis == 2 ? 1 : 2, axis}; }

RAYFIT_HOST_DEVICE Size3 marching_size(const Size3& size, int axis) {
  return {axis == 0 ? size[1] : size[0], axis == 2 ? size[1] : size[2],
          axis == 0 ? size[0] : (axis == 1 ? size[1] : size[2])};
}

template <class Real>
RAYFIT_HOST_DEVICE std::array<Real, 3> direction_at(const Shot& shot, const Real& x, const Real& y) {
  return {shot.corner[0] + x * shot.per_column[0] + y * shot.per_row[0],
          shot.corner[1] + x * shot.per_column[1] + y * shot.per_row[1],
          shot.corner[2] + x * shot.per_column[2] + y * shot.per_row[2]};
}

template <class Real>
RAYFIT_HOST_DEVICE std::array<Real, 3> source_at(const Shot& shot, const Real& x, const Real& y) {
  const Real& line = shot.travel == Travel::across ? x : y;
  return {shot.source[0] + line * shot.source_step[0], shot.source[1] + line * shot.source_step[1],
          shot.source[2] + line * shot.source_step[2]};
}

/// The Gram matrix times (column_slope, row_slope, 1). Its product with that vector is a step's squared length.
template <class Real>
RAYFIT_HOST_DEVICE std::array<Real, 3> gram_times(const Shot& shot, const Real& column_slope, const Real& row_slope) {
  const std::array<float, 6>& gram = shot.gram;
  return {gram[0] * column_slope + gram[1] * row_slope + gram[2],
          gram[1] * column_slope + gram[3] * row_slope + gram[4],
          gram[2] * column_slope + gram[4] * row_slope + gram[5]};
}

/// Whether every ray of the shot meets the planes from outside, as the fast ray casters assume.
RAYFIT_HOST_DEVICE bool enters_from_outside(const Shot& shot, int planes) {
  const float last = source_at(shot, static_cast<float>(shot.width - 1), static_cast<float>(shot.height - 1))[2];
  const bool before = fmaxf(shot.source[2], last) < -0.5F;
  if (!before && fminf(shot.source[2], last) < static_cast<float>(planes) - 0.5F) return false;
  const float heading = before ? 1.0F : -1.0F;
  return heading * shot.corner[2] + fminf(0.0F, heading * shot.per_column[2] * static_cast<float>(shot.width - 1)) +
             fminf(0.0F, heading * shot.per_row[2] * static_cast<float>(shot.height - 1)) >
         0.0F;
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
  const Float3 direction = direction_at(shot, x, y);
  Ray ray{};
  if (direction[2] == 0.0F || (main_axis_only && !is_main_axis(direction, shot.axis))) return ray;

  const float per_plane = 1.0F / direction[2];
  ray.column_slope = direction[0] * per_plane;
  ray.row_slope = direction[1] * per_plane;
  const Float3 gram = gram_times(shot, ray.column_slope, ray.row_slope);
  ray.step_mm = sqrtf(gram[0] * ray.column_slope + gram[1] * ray.row_slope + gram[2]);
  const Float3 source = source_at(shot, x, y);
  ray.column = source[0] - source[2] * ray.column_slope;
  ray.row = source[1] - source[2] * ray.row_slope;

  const auto planes = static_cast<float>(size[2]);
  const float source_plane = floorf(source[2] + 0.5F);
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
    ray.source_weight = 0.5F + (ascends ? source_plane - source[2] : source[2] - source_plane);
  }
  return ray;
}

/// The planes of a window that is cast with derivatives. A window without them has only the first.
enum RayPlane {
  kIntegral,
  kByColumn,  ///< the integral's derivative as the whole ray moves along the volume's columns
  kByRow,
  kByColumnSlope,  ///< and as the ray turns about its point on the middle plane
  kByRowSlope,
  kRayPlanes
};

template <bool kDerivatives>
using RaySums = std::array<float, kDerivatives ? kRayPlanes : 1>;

/// The four voxels around a sample, and where it lies between them.
struct VoxelQuad {
  float upper_left;
  float upper_right;
  float lower_left;
  float lower_right;
  float across;
  float down;
};

RAYFIT_HOST_DEVICE float bilinear(const VoxelQuad& quad) {
  const float upper = quad.upper_left + quad.across * (quad.upper_right - quad.upper_left);
  return upper + quad.down * (quad.lower_left + quad.across * (quad.lower_right - quad.lower_left) - upper);
}

/// Adds `weight` times a ray's sample in plane `k`. `planes` gives a bilinear `sample(column, row, plane)`, and the
/// `quad` behind it; both are 0 outside. Derivatives come from the quad, as a GPU's own weights have only 8 bits.
template <bool kDerivatives, class Planes>
RAYFIT_HOST_DEVICE void add_sample(const Planes& planes, const Ray& ray, int plane, float k, float middle, float weight,
                                   RaySums<kDerivatives>& sums) {
  const float column = ray.column + k * ray.column_slope;
  const float row = ray.row + k * ray.row_slope;
  if constexpr (kDerivatives) {
    const VoxelQuad quad = planes.quad(column, row, plane);
    const float upper_rise = quad.upper_right - quad.upper_left;
    const float lower_rise = quad.lower_right - quad.lower_left;
    const float upper = quad.upper_left + quad.across * upper_rise;
    const float by_row = weight * (quad.lower_left + quad.across * lower_rise - upper);
    const float by_column = weight * (upper_rise + quad.down * (lower_rise - upper_rise));
    sums[kIntegral] += weight * upper + quad.down * by_row;
    sums[kByColumn] += by_column;
    sums[kByRow] += by_row;
    sums[kByColumnSlope] += (k - middle) * by_column;
    sums[kByRowSlope] += (k - middle) * by_row;
  } else {
    sums[kIntegral] += weight * planes.sample(column, row, plane);
  }
}

RAYFIT_HOST_DEVICE float middle_of(int voxels) { return 0.5F * static_cast<float>(voxels - 1); }

/// The sums along any ray, sample by sample. They are still to be multiplied by the ray's step.
template <bool kDerivatives, class Planes>
RAYFIT_HOST_DEVICE RaySums<kDerivatives> sum_along(const Planes& planes, const Ray& ray, float middle) {
  RaySums<kDerivatives> sums{};
  for (int plane = ray.begin; plane < ray.end; ++plane)
    add_sample<kDerivatives>(planes, ray, plane, static_cast<float>(plane), middle, 1.0F, sums);
  if (ray.source_weight > 0.0F) {
    add_sample<kDerivatives>(planes, ray, ray.source_plane, static_cast<float>(ray.source_plane), middle,
                             ray.source_weight, sums);
  }
  return sums;
}

/// What a source lies in.
struct SourceMatter {
  float attenuation;
  float opacity;
};

/// The volume's value at a shot's source, which is taken to lie outside if it travels. `planes` counts its columns and
/// rows from `first_texel`.
template <class Planes>
RAYFIT_HOST_DEVICE float sample_at_source(const Planes& planes, float first_texel, const Shot& shot,
                                          const Size3& size) {
  const float plane = floorf(shot.source[2] + 0.5F);
  if (shot.travel != Travel::none || !(plane >= 0.0F && plane < static_cast<float>(size[2]))) return 0.0F;
  return planes.sample(shot.source[0] + first_texel, shot.source[1] + first_texel, static_cast<int>(plane));
}

}  // namespace rayfit
