#include "core/backend/opacity.h"
#include "cuda/kernels.h"
#include "cuda/ray_tile.h"
#include "cuda/texel_gather.h"
#include "cuda/warp.h"

namespace rayfit::cuda {
namespace {

constexpr int kMostParts = 8;

template <bool kDerivatives>
constexpr float kFirstTexel = kDerivatives ? 1.0F : 0.5F;

/// See `add_sample`. It takes coordinates in texels, as `shifted` gives them.
struct TexturePlanes {
  cudaTextureObject_t texture;

  template <bool kDerivatives>
  static __device__ Ray shifted(Ray ray) {
    ray.column += kFirstTexel<kDerivatives>;
    ray.row += kFirstTexel<kDerivatives>;
    return ray;
  }

  __device__ float sample(float column, float row, int plane) const {
    return tex2DLayered<float>(texture, column, row, plane);
  }

  __device__ VoxelQuad quad(float column, float row, int plane) const { return gather(texture, column, row, plane); }
};

/// A warp's rays cross the volume in step. Each lane tests one slab for all of them, and the slabs that may hold
/// matter are dealt out among the block's parts.
template <bool kDerivatives>
__device__ RaySums<kDerivatives> sum_occupied(const TexturePlanes& planes, const Occupancy& occupancy, const Shot& shot,
                                              const RayBundle& bundle, const Ray& ray) {
  const int count = occupancy.size[2];
  const float middle = middle_of(count);
  const unsigned lane = threadIdx.x % kWarp;
  RaySums<kDerivatives> sums{};
  for (int first = 0; first < slab_count(count); first += kWarp) {
    const int tested = first + lane;
    const bool is_occupied = tested < slab_count(count) && may_meet_matter(occupancy, shot.source, bundle, tested);
    const unsigned rank = __popc(__ballot_sync(kWholeWarp, is_occupied) & ((1U << lane) - 1));
    unsigned own = __ballot_sync(kWholeWarp, is_occupied && (rank & (blockDim.y - 1)) == threadIdx.y);
    for (; own != 0; own &= own - 1) {
      const int begin = kSlab * (first + __ffs(own) - 1);
      const auto k = static_cast<float>(begin);
      if (begin + kSlab <= count) {
#pragma unroll
        for (int n = 0; n < kSlab; ++n) add_sample<kDerivatives>(planes, ray, begin + n, k + n, middle, 1.0F, sums);
      } else {
#pragma unroll
        for (int n = 0; n < kSlab - 1; ++n)
          add_sample<kDerivatives>(planes, ray, min(begin + n, count - 1), k + n, middle, begin + n < count, sums);
      }
    }
  }
  return sums;
}

template <bool kHasMetal, std::size_t kPlanes>
__device__ void write_pixel(const KernelTasks& list, const Ray& ray, int x, int y, const CastOptions& options,
                            std::array<float, kPlanes>& sums) {
  const Shot& shot = list.task(blockIdx.x).shot;
  const ComparisonView& comparison = list.comparison_of(blockIdx.x);
  for (float& sum : sums) sum *= comparison.volume.unit * ray.step_mm;
  if constexpr (kHasMetal) {
    if (comparison.opacity > 0) saturate(comparison.opacity, shot, ray, sums);
  }
  float* window = list.pixels + blockIdx.x * list.floats_each();
  for (std::size_t plane = 0; plane < kPlanes; ++plane) {
    float& pixel = window[(plane * shot.height + y) * shot.width + x];
    pixel = options.sign * sums[plane] + (options.add ? pixel : 0.0F);
  }
}

/// The task is the fastest grid index, so that similar poses share cache lines.
template <bool kDerivatives, bool kHasMetal>
__global__ void __launch_bounds__(kTilePixels* kMostParts)
    cast_kernel(const __grid_constant__ KernelTasks list, CastOptions options) {
  const Shot& shot = list.task(blockIdx.x).shot;
  const int left = blockIdx.y * kTileWidth;
  const int top = blockIdx.z * kTileHeight;
  if (left >= shot.width || top >= shot.height) return;
  const VolumeView& volume = list.comparison_of(blockIdx.x).volume;
  const Occupancy& occupancy = volume.occupancy[shot.axis];
  const TexturePlanes planes{volume.textures[shot.axis]};
  const int2 place = place_in_tile(threadIdx.x);
  const int x = left + place.x;
  const int y = top + place.y;
  const Ray ray = TexturePlanes::shifted<kDerivatives>(
      make_ray(shot, occupancy.size, min(x, shot.width - 1), min(y, shot.height - 1), options.main_axis_only));

  RaySums<kDerivatives> sums{};
  const int warp_left = x & ~(kWarpWidth - 1);
  const int warp_top = y & ~(kWarpHeight - 1);
  if (options.main_axis_only || !enters_from_outside(shot, occupancy.size[2])) {
    if (threadIdx.y == 0) sums = sum_along<kDerivatives>(planes, ray, middle_of(occupancy.size[2]));
  } else if (warp_left < shot.width && warp_top < shot.height) {
    const RayBundle bundle = bundle_of(shot, warp_left, warp_top, min(warp_left + kWarpWidth, shot.width) - 1,
                                       min(warp_top + kWarpHeight, shot.height) - 1);
    sums = sum_occupied<kDerivatives>(planes, occupancy, shot, bundle, ray);
  }

  if (blockDim.y > 1) {
    extern __shared__ float shared_sums[];
    const auto sum_of = [&](unsigned part, unsigned plane) -> float& {
      return shared_sums[(part * sums.size() + plane) * kTilePixels + threadIdx.x];
    };
    for (unsigned plane = 0; plane < sums.size(); ++plane) sum_of(threadIdx.y, plane) = sums[plane];
    __syncthreads();
    if (threadIdx.y > 0) return;
    for (unsigned part = 1; part < blockDim.y; ++part) {
      for (unsigned plane = 0; plane < sums.size(); ++plane) sums[plane] += sum_of(part, plane);
    }
  }
  if (x >= shot.width || y >= shot.height) return;
  write_pixel<kHasMetal>(list, ray, x, y, options, sums);
}

/// Each ray takes its own way, so a warp skips no space together.
template <bool kDerivatives>
__global__ void __launch_bounds__(kTilePixels)
    deformed_cast_kernel(const __grid_constant__ KernelTasks list, CastOptions options) {
  const Shot& shot = list.task(blockIdx.x).shot;
  const int2 place = place_in_tile(threadIdx.x);
  const int x = blockIdx.y * kTileWidth + place.x;
  const int y = blockIdx.z * kTileHeight + place.y;
  if (x >= shot.width || y >= shot.height) return;
  const ComparisonView& comparison = list.comparison_of(blockIdx.x);
  const Occupancy& occupancy = comparison.volume.occupancy[shot.axis];
  const TexturePlanes planes{comparison.volume.textures[shot.axis]};
  const Ray ray = make_ray(shot, occupancy.size, x, y, options.main_axis_only);
  RaySums<kDerivatives> sums =
      comparison.deformation.nodes == nullptr
          ? sum_along<kDerivatives>(planes, TexturePlanes::shifted<kDerivatives>(ray), middle_of(occupancy.size[2]))
          : sum_along_deformed<kDerivatives>(planes, kFirstTexel<kDerivatives>, occupancy, comparison.deformation,
                                             shot.axis, ray);
  write_pixel<true>(list, ray, x, y, options, sums);
}

__global__ void source_kernel(const __grid_constant__ KernelTasks list, SourceMatter* matter) {
  const Shot& shot = list.task(blockIdx.x).shot;
  const ComparisonView& comparison = list.comparison_of(blockIdx.x);
  const VolumeView& volume = comparison.volume;
  const float stored = sample_at_source(TexturePlanes{volume.textures[shot.axis]}, kFirstTexel<false>, shot,
                                        volume.occupancy[shot.axis].size);
  matter[blockIdx.x] = {volume.unit * stored, comparison.opacity};
}

}  // namespace

void launch_sample_sources(cudaStream_t stream, const TaskList& list, SourceMatter* matter) {
  source_kernel<<<list.count, 1, 0, stream>>>(KernelTasks(list), matter);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_cast(cudaStream_t stream, const TaskList& list, CastOptions options, int resident_threads) {
  if (list.floats_each() == 0) return;
  const dim3 grid(list.count, blocks_for(list.width, kTileWidth), blocks_for(list.height, kTileHeight));
  if (options.is_deformed) {
    const auto kernel = list.planes == 1 ? deformed_cast_kernel<false> : deformed_cast_kernel<true>;
    kernel<<<grid, kTilePixels, 0, stream>>>(KernelTasks(list), options);
    RAYFIT_CUDA_CHECK(cudaGetLastError());
    return;
  }
  const long long rays = static_cast<long long>(grid.x) * grid.y * grid.z * kTilePixels;
  int parts = 1;
  while (parts < kMostParts && 2 * parts * rays <= resident_threads) parts *= 2;
  const std::size_t shared_bytes = parts == 1 ? 0 : sizeof(float) * parts * list.planes * kTilePixels;
  const auto kernel = options.has_metal ? (list.planes == 1 ? cast_kernel<false, true> : cast_kernel<true, true>)
                                        : (list.planes == 1 ? cast_kernel<false, false> : cast_kernel<true, false>);
  kernel<<<grid, dim3(kTilePixels, parts), shared_bytes, stream>>>(KernelTasks(list), options);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

}  // namespace rayfit::cuda
