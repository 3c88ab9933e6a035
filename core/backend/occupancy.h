#pragma once

#include <cstdint>

#include "core/backend/ray.h"

// Skipping empty space. A bundle of neighbouring rays crosses the volume a slab of planes at a time, and passes over
// the slabs in which it can touch no matter. The image is the same as if it had taken every sample.
namespace rayfit {

inline constexpr int kSlab = 8;    ///< planes
inline constexpr int kCells = 64;  ///< across and down a slab, at most

RAYFIT_HOST_DEVICE int slab_count(int planes) { return (planes + kSlab - 1) / kSlab; }

/// Which cells of each slab hold matter, for one marching axis.
struct Occupancy {
  const std::uint64_t* rows = nullptr;  ///< `kCells` for each slab, with a bit for each cell of the row
  Size3 size{};                         ///< of the volume, in marching order
  std::array<float, 2> cells_per_voxel{};

  Occupancy() = default;
  Occupancy(const std::uint64_t* words, const Size3& voxels)
      : rows(words),
        size(voxels),
        cells_per_voxel{fminf(0.5F, kCells / static_cast<float>(voxels[0])),
                        fminf(0.5F, kCells / static_cast<float>(voxels[1]))} {}

  /// `axis` is 0 for a column and 1 for a row.
  [[nodiscard]] RAYFIT_HOST_DEVICE int cell_of(int axis, int voxel) const {
    return static_cast<int>(static_cast<float>(voxel) * cells_per_voxel[axis]);
  }
};

/// The least and the greatest slopes among the rays of a rectangle of pixels: along columns, then along rows.
struct RayBundle {
  std::array<float, 2> least;
  std::array<float, 2> most;
  // The same for how far a travelling source has taken them from the shot's, in the plane of that.
  std::array<float, 2> least_offset;
  std::array<float, 2> most_offset;
};

/// The shot must enter from outside. Slopes are then extreme at the rectangle's corners.
RAYFIT_HOST_DEVICE RayBundle bundle_of(const Shot& shot, int left, int top, int right, int bottom) {
  RayBundle bundle{{1e30F, 1e30F}, {-1e30F, -1e30F}, {}, {}};
  for (int corner = 0; corner < 4; ++corner) {
    const Float3 direction = direction_at(shot, static_cast<float>(corner % 2 == 0 ? left : right),
                                          static_cast<float>(corner < 2 ? top : bottom));
    const float per_plane = 1.0F / direction[2];
    for (int axis = 0; axis < 2; ++axis) {
      const float slope = direction[axis] * per_plane;
      bundle.least[axis] = slope < bundle.least[axis] ? slope : bundle.least[axis];
      bundle.most[axis] = slope > bundle.most[axis] ? slope : bundle.most[axis];
    }
  }
  if (shot.travel == Travel::none) return bundle;
  const auto first = static_cast<float>(shot.travel == Travel::across ? left : top);
  const auto last = static_cast<float>(shot.travel == Travel::across ? right : bottom);
  for (int axis = 0; axis < 2; ++axis) {
    const float one = shot.source_step[axis] - shot.source_step[2] * bundle.least[axis];
    const float other = shot.source_step[axis] - shot.source_step[2] * bundle.most[axis];
    bundle.least_offset[axis] = fminf(first * fminf(one, other), last * fminf(one, other));
    bundle.most_offset[axis] = fmaxf(first * fmaxf(one, other), last * fmaxf(one, other));
  }
  return bundle;
}

/// The first and the last cell of a slab that a bundle may touch: along columns, then along rows.
struct CellSpan {
  std::array<int, 2> first;
  std::array<int, 2> last;  ///< -1 if it passes by
};

/// It has no branch, so that a loop over many bundles is vectorised.
RAYFIT_HOST_DEVICE CellSpan cells_met(const Occupancy& occupancy, const Float3& source, const RayBundle& bundle,
                                      int slab) {
  constexpr float kRounding = 0.02F;
  const auto lesser = [](float a, float b) { return a < b ? a : b; };
  const auto greater = [](float a, float b) { return a > b ? a : b; };
  const float near = static_cast<float>(kSlab * slab) - source[2];
  const float far = near + (kSlab - 1);
  CellSpan span{};
  for (int axis = 0; axis < 2; ++axis) {
    // The slopes that lie lowest and highest on this side of the source.
    const float least = bundle.least[axis];
    const float most = bundle.most[axis];
    const float lower = near > 0 ? least : most;
    const float upper = near > 0 ? most : least;
    const float low = source[axis] + bundle.least_offset[axis] + lesser(near * lower, far * lower) - kRounding;
    const float high = source[axis] + bundle.most_offset[axis] + greater(near * upper, far * upper) + 1 + kRounding;
    const auto edge = static_cast<float>(occupancy.size[axis] - 1);
    const int last = occupancy.cell_of(axis, static_cast<int>(lesser(greater(high, 0), edge)));
    span.first[axis] = occupancy.cell_of(axis, static_cast<int>(lesser(greater(low, 0), edge)));
    span.last[axis] = lesser(high, edge + 1 - low) >= 0 ? last : -1;
  }
  return span;
}

RAYFIT_HOST_DEVICE bool holds_matter(const Occupancy& occupancy, int slab, const CellSpan& span) {
  if (span.last[0] < 0) return false;
  std::uint64_t cells = 0;
  for (int row = span.first[1]; row <= span.last[1]; ++row) cells |= occupancy.rows[kCells * slab + row];
  return cells << (kCells - 1 - span.last[0]) >> (kCells - 1 - span.last[0] + span.first[0]) != 0;
}

/// Whether some sample of the bundle within a slab may be other than 0.
RAYFIT_HOST_DEVICE bool may_meet_matter(const Occupancy& occupancy, const Float3& source, const RayBundle& bundle,
                                        int slab) {
  return holds_matter(occupancy, slab, cells_met(occupancy, source, bundle, slab));
}

}  // namespace rayfit
