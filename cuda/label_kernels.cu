#include <climits>

#include "cuda/label_kernels.h"
#include "cuda/ray_tile.h"
#include "cuda/warp.h"

namespace rayfit::cuda {
namespace {

struct TextureTexels {
  cudaTextureObject_t texture;

  /// One gather brings four voxels' densities and their regions.
  __device__ TexelQuad texels(float column, float row, int plane) const {
    const float x = floorf(column);
    const float y = floorf(row);
    TexelQuad quad{.across = column - x, .down = row - y};
    asm("tld4.r.a2d.v4.u32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}];"
        : "=r"(quad.texels[2]), "=r"(quad.texels[3]), "=r"(quad.texels[1]), "=r"(quad.texels[0])
        : "l"(texture), "r"(plane), "f"(x), "f"(y));
    return quad;
  }
  /// No other thread adds to this pixel, so the order is fixed.
  static __device__ void add(float* sum, float part) { atomicAdd(sum, part); }
};

struct PixelRay {
  int x;
  int y;
  bool is_in_window;
  Ray ray;
};

/// Where it is harmless, a warp's rays all take the same planes, and so share their cache lines.
__device__ PixelRay ray_of_thread(const LabelView& volume, const LabelCasts& casts) {
  const Shot& shot = casts.tasks[blockIdx.x].shot;
  const Size3 size = marching_size(volume.size, shot.axis);
  const int2 place = place_in_tile(threadIdx.x);
  const int x = blockIdx.y * kTileWidth + place.x;
  const int y = blockIdx.z * kTileHeight + place.y;
  Ray ray = make_ray(shot, size, x, y, casts.main_axis_only);
  if (!casts.main_axis_only && enters_from_outside(shot, size[2])) {
    const bool is_empty = ray.begin >= ray.end;
    ray.end = reduce_warp(is_empty ? 0 : ray.end, Highest{});
    ray.begin = min(ray.end, -reduce_warp(is_empty ? -INT_MAX : -ray.begin, Highest{}));
  }
  return {x, y, x < shot.width && y < shot.height, ray};
}

template <Measure kMeasure>
__global__ void __launch_bounds__(kTilePixels)
    label_kernel(const __grid_constant__ LabelView volume, const __grid_constant__ LabelCasts casts) {
  const PixelRay own = ray_of_thread(volume, casts);
  if (!own.is_in_window) return;
  cast_labels<kMeasure>(TextureTexels{volume.textures[casts.tasks[blockIdx.x].shot.axis]}, volume.table, casts, own.ray,
                        casts.pixel(blockIdx.x, own.x, own.y));
}

template <Measure kMeasure>
__global__ void __launch_bounds__(kTilePixels)
    weigh_kernel(const __grid_constant__ LabelView volume, const __grid_constant__ LabelCasts casts,
                 const __grid_constant__ Projections batch, float* weighed_sources) {
  const PixelRay own = ray_of_thread(volume, casts);
  if (!own.is_in_window) return;
  weigh_labels<kMeasure>(TextureTexels{volume.textures[casts.tasks[blockIdx.x].shot.axis]}, volume.table, casts,
                         own.ray, batch, weighed_sources, blockIdx.x, own.x, own.y);
}

__global__ void fill_texels_kernel(const std::uint32_t* texels, LabelView volume) {
  const int x = blockIdx.x * kTileWidth + threadIdx.x;
  const int y = blockIdx.y * kTileHeight + threadIdx.y;
  const int z = blockIdx.z;
  if (x >= volume.size[0] || y >= volume.size[1]) return;
  const std::uint32_t texel = texels[voxel_index(volume.size, x, y, z)];
  constexpr int kBytes = sizeof(texel);
  surf2DLayeredwrite(texel, volume.surfaces[0], y * kBytes, z, x);
  surf2DLayeredwrite(texel, volume.surfaces[1], x * kBytes, z, y);
  surf2DLayeredwrite(texel, volume.surfaces[2], x * kBytes, y, z);
}

dim3 tiles_of(const LabelCasts& casts) {
  return dim3(casts.count, blocks_for(casts.width, kTileWidth), blocks_for(casts.height, kTileHeight));
}

}  // namespace

void launch_fill(cudaStream_t stream, const std::uint32_t* texels, const LabelView& volume) {
  const dim3 grid(blocks_for(volume.size[0], kTileWidth), blocks_for(volume.size[1], kTileHeight), volume.size[2]);
  fill_texels_kernel<<<grid, dim3(kTileWidth, kTileHeight), 0, stream>>>(texels, volume);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_cast(cudaStream_t stream, const LabelView& volume, const LabelCasts& casts) {
  const auto kernel = casts.measure == Measure::share  ? label_kernel<Measure::share>
                      : casts.measure == Measure::path ? label_kernel<Measure::path>
                                                       : label_kernel<Measure::tissues>;
  kernel<<<tiles_of(casts), kTilePixels, 0, stream>>>(volume, casts);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_weigh(cudaStream_t stream, const LabelView& volume, const LabelCasts& casts, const Projections& batch,
                  float* weighed_sources) {
  const auto kernel = casts.measure == Measure::path ? weigh_kernel<Measure::path> : weigh_kernel<Measure::share>;
  kernel<<<tiles_of(casts), kTilePixels, 0, stream>>>(volume, casts, batch, weighed_sources);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

}  // namespace rayfit::cuda
