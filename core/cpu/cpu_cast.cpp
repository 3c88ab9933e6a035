#include "core/cpu/cpu_cast.h"

#include <algorithm>

#include "core/backend/opacity.h"
#include "core/base/parallel.h"
#include "core/cpu/kernels.h"

namespace rayfit::cpu {
namespace {

template <bool kDerivatives>
void cast_ray_by_ray(const PlaneStack& stack, const RenderPass& pass, const DeformationView& deformation,
                     const Window& tile, float* planes) {
  const Shot& shot = pass.shot;
  for (int y = tile.top; y < tile.top + tile.height; ++y) {
    for (int x = tile.left; x < tile.left + tile.width; ++x) {
      const Ray ray = make_ray(shot, stack.size, static_cast<float>(x), static_cast<float>(y), pass.main_axis_only);
      const RaySums<kDerivatives> sums =
          deformation.nodes == nullptr
              ? sum_along<kDerivatives>(stack, ray, middle_of(stack.size[2]))
              : sum_along_deformed<kDerivatives>(stack, 0, stack.occupancy, deformation, shot.axis, ray);
      for (std::size_t plane = 0; plane < sums.size(); ++plane)
        planes[(plane * shot.height + y) * shot.width + x] = sums[plane] * ray.step_mm * stack.unit;
    }
  }
}

Shot part_of(Shot shot, const Window& tile) {
  const auto x = static_cast<float>(tile.left);
  const auto y = static_cast<float>(tile.top);
  shot.source = source_at(shot, x, y);
  shot.corner = direction_at(shot, x, y);
  shot.width = tile.width;
  shot.height = tile.height;
  return shot;
}

/// Calls `work(x, y)` on each pixel whose ray is left to the pass of another axis, and returns how many those are.
template <class Work>
int for_each_foreign_ray(const RenderPass& pass, const Window& tile, const Work& work) {
  int count = 0;
  for (int y = tile.top; y < tile.top + tile.height && pass.main_axis_only; ++y) {
    for (int x = tile.left; x < tile.left + tile.width; ++x) {
      if (is_main_axis(direction_at(pass.shot, static_cast<float>(x), static_cast<float>(y)), pass.shot.axis)) continue;
      work(x, y);
      ++count;
    }
  }
  return count;
}

void sum_tile(const PlaneStack& stack, const RenderPass& pass, const DeformationView& deformation, const Window& tile,
              int plane_count, float* planes) {
  const Shot& shot = pass.shot;
  const auto clear = [&](int x, int y) {
    for (std::ptrdiff_t plane = 0; plane < plane_count; ++plane) planes[(plane * shot.height + y) * shot.width + x] = 0;
  };
  if (for_each_foreign_ray(pass, tile, clear) == tile.width * tile.height) return;
  if (deformation.nodes != nullptr || !enters_from_outside(part_of(shot, tile), stack.size[2])) {
    return plane_count == 1 ? cast_ray_by_ray<false>(stack, pass, deformation, tile, planes)
                            : cast_ray_by_ray<true>(stack, pass, deformation, tile, planes);
  }
  cast_tile(stack, shot, tile, plane_count, planes);
  for_each_foreign_ray(pass, tile, clear);
}

void sum_rays(const RenderPass& pass, int plane_count, bool in_parallel, float* planes,
              const DeformationView& deformation) {
  const Shot& shot = pass.shot;
  if (shot.width == 0) return;
  const PlaneStack stack = static_cast<const CpuVolume*>(pass.volume)->planes(shot.axis);
  const int across = (shot.width + kTileWidth - 1) / kTileWidth;
  const int count = across * ((shot.height + kTileHeight - 1) / kTileHeight);
  parallel_for(count, in_parallel ? 1 : count, [&](int index) {
    const int left = index % across * kTileWidth;
    const int top = index / across * kTileHeight;
    sum_tile(stack, pass, deformation,
             {left, top, std::min(kTileWidth, shot.width - left), std::min(kTileHeight, shot.height - top)},
             plane_count, planes);
  });
}

template <std::size_t kPlanes>
void saturate_window(const RenderPass& pass, float* planes) {
  const Shot& shot = pass.shot;
  const std::size_t count = voxel_count({shot.width, shot.height, 1});
  for (int y = 0; y < shot.height; ++y) {
    for (int x = 0; x < shot.width; ++x, ++planes) {
      if (*planes == 0) continue;
      const Float3 direction = direction_at(shot, static_cast<float>(x), static_cast<float>(y));
      std::array<float, kPlanes> pixel;
      for (std::size_t plane = 0; plane < kPlanes; ++plane) pixel[plane] = planes[plane * count];
      saturate(pass.opacity, shot,
               {.column_slope = direction[0] / direction[2], .row_slope = direction[1] / direction[2]}, pixel);
      for (std::size_t plane = 0; plane < kPlanes; ++plane) planes[plane * count] = pixel[plane];
    }
  }
}

}  // namespace

void cast(const RenderPass& pass, int plane_count, bool in_parallel, float* planes,
          const DeformationView& deformation) {
  sum_rays(pass, plane_count, in_parallel, planes, deformation);
  if (pass.opacity > 0) plane_count == 1 ? saturate_window<1>(pass, planes) : saturate_window<kRayPlanes>(pass, planes);
}

}  // namespace rayfit::cpu
