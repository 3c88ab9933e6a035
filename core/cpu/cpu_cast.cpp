#include "core/cpu/cpu_cast.h"

#include <algorithm>

#include "core/backend/opacity.h"
#include "core/base/parallel.h"
#include "core/cpu/kernels.h"

namespace rayfit::cpu {
namespace {

template <bool kDerivatives>
void cast_ray_by_ray(const PlaneStack& stack, const RenderPass& pass, const DeformationView& deformation, int y,
                     float* planes) {
  const Shot& shot = pass.shot;
  for (int x = 0; x < shot.width; ++x) {
    const Ray ray = make_ray(shot, stack.size, static_cast<float>(x), static_cast<float>(y), pass.main_axis_only);
    const RaySums<kDerivatives> sums =
        deformation.nodes == nullptr
            ? sum_along<kDerivatives>(stack, ray, middle_of(stack.size[2]))
            : sum_along_deformed<kDerivatives>(stack, 0, stack.occupancy, deformation, shot.axis, ray);
    for (std::size_t plane = 0; plane < sums.size(); ++plane)
      planes[(plane * shot.height + y) * shot.width + x] = sums[plane] * ray.step_mm * stack.unit;
  }
}

void sum_rays(const RenderPass& pass, int plane_count, bool in_parallel, float* planes,
              const DeformationView& deformation) {
  const Shot& shot = pass.shot;
  if (shot.width == 0) return;
  const PlaneStack stack = static_cast<const CpuVolume*>(pass.volume)->planes(shot.axis);
  if (deformation.nodes != nullptr || pass.main_axis_only || !enters_from_outside(shot, stack.size[2])) {
    parallel_for(shot.height, in_parallel ? 1 : shot.height, [&](int y) {
      plane_count == 1 ? cast_ray_by_ray<false>(stack, pass, deformation, y, planes)
                       : cast_ray_by_ray<true>(stack, pass, deformation, y, planes);
    });
    return;
  }
  const int across = (shot.width + kTileWidth - 1) / kTileWidth;
  const int count = across * ((shot.height + kTileHeight - 1) / kTileHeight);
  parallel_for(count, in_parallel ? 1 : count, [&](int index) {
    const int left = index % across * kTileWidth;
    const int top = index / across * kTileHeight;
    cast_tile(stack, shot,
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
