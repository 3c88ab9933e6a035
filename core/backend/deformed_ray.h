#pragma once

#include "core/backend/occupancy.h"
#include "core/backend/ray.h"
#include "core/backend/voxels.h"

namespace rayfit {

/// A displacement on a grid whose outer nodes lie on the faces of a volume's box. A ray that passes a place samples the
/// volume at that place plus its displacement. Both are in shares of the box, so one field serves every scale.
struct DeformationView {
  const float* nodes = nullptr;  ///< three numbers each, x fastest; null for a rigid volume
  Size3 size{};                  ///< two at least on each axis

  [[nodiscard]] RAYFIT_HOST_DEVICE Float3 displacement(const Float3& place) const {
    Size3 cell{};
    Float3 within{};
    for (int axis = 0; axis < 3; ++axis) {
      const float clamped = place[axis] > 0.0F ? (place[axis] < 1.0F ? place[axis] : 1.0F) : 0.0F;
      const float at = clamped * static_cast<float>(size[axis] - 1);
      cell[axis] = static_cast<int>(at) < size[axis] - 2 ? static_cast<int>(at) : size[axis] - 2;
      within[axis] = at - static_cast<float>(cell[axis]);
    }
    Float3 sum{};
    for (int edge = 0; edge < 4; ++edge) {
      const float* pair = nodes + 3 * voxel_index(size, cell[0], cell[1] + edge % 2, cell[2] + edge / 2);
      const float weight = (edge % 2 == 0 ? 1.0F - within[1] : within[1]) * (edge < 2 ? 1.0F - within[2] : within[2]);
      for (int axis = 0; axis < 3; ++axis)
        sum[axis] += weight * (pair[axis] + within[0] * (pair[3 + axis] - pair[axis]));
    }
    return sum;
  }

  /// The same in voxels and in marching order, for a volume of `voxels`.
  [[nodiscard]] RAYFIT_HOST_DEVICE Float3 marching_displacement(const Float3& at, const Float3& voxels,
                                                                int axis) const {
    const Float3 place{(at[0] + 0.5F) / voxels[0], (at[1] + 0.5F) / voxels[1], (at[2] + 0.5F) / voxels[2]};
    const Float3 moved =
        displacement({axis == 0 ? place[2] : place[0], axis == 0 ? place[0] : (axis == 1 ? place[2] : place[1]),
                      axis == 2 ? place[2] : place[1]});
    return {voxels[0] * (axis == 0 ? moved[1] : moved[0]), voxels[1] * (axis == 2 ? moved[1] : moved[2]),
            voxels[2] * (axis == 0 ? moved[0] : (axis == 1 ? moved[1] : moved[2]))};
  }
};

/// `sum_along` for a deformed volume, in which the ray is a curve. It is taken as straight within each slab.
/// `planes` counts its columns and rows from `first_texel`.
template <bool kDerivatives, class Planes>
RAYFIT_HOST_DEVICE RaySums<kDerivatives> sum_along_deformed(const Planes& planes, float first_texel,
                                                            const Occupancy& occupancy,
                                                            const DeformationView& deformation, int axis,
                                                            const Ray& ray) {
  const int count = occupancy.size[2];
  const Float3 voxels{static_cast<float>(occupancy.size[0]), static_cast<float>(occupancy.size[1]),
                      static_cast<float>(count)};
  const auto on_curve = [&](float k) {
    const Float3 straight{ray.column + k * ray.column_slope, ray.row + k * ray.row_slope, k};
    const Float3 moved = deformation.marching_displacement(straight, voxels, axis);
    return Float3{straight[0] + moved[0], straight[1] + moved[1], k + moved[2]};
  };
  RaySums<kDerivatives> sums{};
  float k = -1.0F - on_curve(-0.5F)[2];
  Float3 from = on_curve(k);
  for (int slab = 0; slab < slab_count(count); ++slab) {
    const float travelled = static_cast<float>(kSlab * (slab + 1)) - 0.5F - from[2];
    k += travelled;
    const Float3 to = on_curve(k);
    const float per_plane =
        1.0F / (to[2] - from[2] > 1.0F ? to[2] - from[2] : 1.0F);  // a folded field must stay finite
    Ray chord{};
    chord.column_slope = (to[0] - from[0]) * per_plane;
    chord.row_slope = (to[1] - from[1]) * per_plane;
    chord.column = from[0] - from[2] * chord.column_slope;
    chord.row = from[1] - from[2] * chord.row_slope;
    from = to;
    const RayBundle alone{{chord.column_slope, chord.row_slope}, {chord.column_slope, chord.row_slope}};
    if (!may_meet_matter(occupancy, {chord.column, chord.row, 0.0F}, alone, slab)) continue;
    chord.column += first_texel;
    chord.row += first_texel;
    for (int plane = kSlab * slab; plane < kSlab * (slab + 1) && plane < count; ++plane)
      add_sample<kDerivatives>(planes, chord, plane, static_cast<float>(plane), middle_of(count), travelled * per_plane,
                               sums);
  }
  return sums;
}

}  // namespace rayfit
