#pragma once

#include "core/backend/projection.h"
#include "core/backend/voxels.h"

namespace rayfit {

/// The adjoint of the ray cast: calls `add(voxel's index, part)` with a pixel's value times each weight by which its
/// ray took that voxel. Only the planes [first, end) are visited.
template <class Add>
RAYFIT_HOST_DEVICE void spread_ray(const Shot& shot, const Size3& volume_size, int x, int y, float value, int first,
                                   int end, const Add& add) {
  const Size3 size = marching_size(volume_size, shot.axis);
  const Ray ray = make_ray(shot, size, static_cast<float>(x), static_cast<float>(y), false);
  const std::size_t per_row = volume_size[0];
  const std::size_t per_slice = per_row * volume_size[1];
  const std::array<std::size_t, 3> steps{shot.axis == 0 ? per_row : 1, shot.axis == 2 ? per_row : per_slice,
                                         shot.axis == 0 ? 1 : (shot.axis == 1 ? per_row : per_slice)};
  const auto spread = [&](int plane, float weight) {
    const float column = ray.column + static_cast<float>(plane) * ray.column_slope;
    const float row = ray.row + static_cast<float>(plane) * ray.row_slope;
    if (!(column > -1.0F && row > -1.0F && column < static_cast<float>(size[0]) && row < static_cast<float>(size[1])))
      return;
    for (int corner = 0; corner < 4; ++corner) {
      const int i = static_cast<int>(floorf(column)) + corner % 2;
      const int j = static_cast<int>(floorf(row)) + corner / 2;
      if (i < 0 || j < 0 || i >= size[0] || j >= size[1]) continue;
      add(i * steps[0] + j * steps[1] + plane * steps[2],
          weight * (1.0F - fabsf(column - static_cast<float>(i))) * (1.0F - fabsf(row - static_cast<float>(j))));
    }
  };
  for (int plane = ray.begin > first ? ray.begin : first; plane < ray.end && plane < end; ++plane)
    spread(plane, value * ray.step_mm);
  if (ray.source_weight > 0.0F && ray.source_plane >= first && ray.source_plane < end)
    spread(ray.source_plane, value * ray.step_mm * ray.source_weight);
}

}  // namespace rayfit
