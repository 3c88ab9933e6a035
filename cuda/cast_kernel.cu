#include "cuda/kernels.h"

namespace rayfit::cuda {
namespace {

constexpr int kTileWidth = 16;
constexpr int kTileHeight = 8;
constexpr int kTilePixels = kTileWidth * kTileHeight;
constexpr int kMostParts = 8;
constexpr unsigned kWholeWarp = 0xFFFFFFFFU;

/// Morton order: the texture unit serves four lanes at once, and does best when they are a 2x2 square.
__device__ int2 place_in_tile(unsigned thread) {
  return make_int2((thread & 1U) | ((thread >> 1U) & 2U) | ((thread >> 2U) & 4U) | ((thread >> 3U) & 8U),
                   ((thread >> 1U) & 1U) | ((thread >> 2U) & 2U) | ((thread >> 3U) & 4U));
}

/// Gives all rays of a warp the same planes, so that they fetch from one layer at a time. Where that takes a ray
/// outside the volume, it reads 0.
__device__ void keep_in_step(Ray& ray, int planes) {
  const bool hits = ray.begin < ray.end;
  int begin = hits ? ray.begin : planes;
  int end = hits ? ray.end : 0;
  for (int distance = 1; distance < warpSize; distance *= 2) {
    begin = min(begin, __shfl_xor_sync(kWholeWarp, begin, distance));
    end = max(end, __shfl_xor_sync(kWholeWarp, end, distance));
  }
  if (hits) {
    ray.begin = begin;
    ray.end = end;
  }
}

/// The shot is the fastest grid index, so that similar poses share cache lines.
template <bool kSplit>
__global__ void cast_kernel(VolumeView volume, ShotBatch batch, CastOptions options) {
  const Shot& shot = batch.shots[blockIdx.x];
  const int tiles_across = blocks_for(batch.width, kTileWidth);
  const int left = blockIdx.y % tiles_across * kTileWidth;
  const int top = blockIdx.y / tiles_across * kTileHeight;
  if (left >= shot.width || top >= shot.height) return;
  const int2 place = place_in_tile(threadIdx.x);
  const int x = left + place.x;
  const int y = top + place.y;
  const bool inside = x < shot.width && y < shot.height;

  const Size3 size = marching_size(volume.size, shot.axis);
  Ray ray = inside ? make_ray(shot, size, x, y, options.main_axis_only) : Ray{};
  if (shot.source[2] < -0.5F || shot.source[2] >= size[2] - 0.5F) keep_in_step(ray, size[2]);
  ray.column += 0.5F;  // a texel's centre
  ray.row += 0.5F;
  const cudaTextureObject_t planes = shot.axis == 0   ? volume.textures[0]
                                     : shot.axis == 1 ? volume.textures[1]
                                                      : volume.textures[2];
  const auto sample = [planes](float column, float row, int plane) {
    return tex2DLayered<float>(planes, column, row, plane);
  };
  float sum = kSplit ? integrate(ray, sample, threadIdx.y, blockDim.y) : integrate(ray, sample);

  if constexpr (kSplit) {
    __shared__ float parts[kMostParts][kTilePixels];
    parts[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y > 0) return;
    for (unsigned part = 1; part < blockDim.y; ++part) sum += parts[part][threadIdx.x];
  }
  if (!inside) return;
  float& pixel = batch.pixels[blockIdx.x * batch.width * batch.height + y * shot.width + x];
  pixel = volume.unit * sum + (options.add ? pixel : 0.0F);
}

}  // namespace

void launch_cast(cudaStream_t stream, const VolumeView& volume, const ShotBatch& batch, CastOptions options,
                 int resident_threads) {
  const dim3 grid(batch.count, blocks_for(batch.width, kTileWidth) * blocks_for(batch.height, kTileHeight));
  if (grid.y == 0) return;
  const long long rays = static_cast<long long>(grid.x) * grid.y * kTilePixels;
  int parts = 1;
  while (parts < kMostParts && 2 * parts * rays <= resident_threads) parts *= 2;
  if (parts == 1) {
    cast_kernel<false><<<grid, kTilePixels, 0, stream>>>(volume, batch, options);
  } else {
    cast_kernel<true><<<grid, dim3(kTilePixels, parts), 0, stream>>>(volume, batch, options);
  }
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

}  // namespace rayfit::cuda
