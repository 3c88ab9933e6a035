#include <climits>

#include "cuda/label_kernels.h"
#include "cuda/ray_tile.h"
#include "cuda/texel_gather.h"
#include "cuda/warp.h"

namespace rayfit::cuda {
namespace {

/// One thread's ray, and the texels along it. A thread beyond the window repeats the nearest ray, and adds nothing.
class ThreadRay {
 public:
  __device__ ThreadRay(const LabelView& volume, const LabelCasts& casts)
      : shot_(casts.tasks[blockIdx.x].shot),
        borders_(volume.borders[shot_.axis]),
        texture_(volume.textures[shot_.axis]) {
    const int2 place = place_in_tile(threadIdx.x);
    x = blockIdx.y * kTileWidth + place.x;
    y = blockIdx.z * kTileHeight + place.y;
    is_in_window = x < shot_.width && y < shot_.height;
    ray = make_ray(shot_, borders_.size, min(x, shot_.width - 1), min(y, shot_.height - 1), casts.main_axis_only);
    is_in_step_ = !casts.main_axis_only && enters_from_outside(shot_, borders_.size[2]);
    if (!is_in_step_) return;
    // Samples beyond a ray's own are then empty, so a warp's rays take the same planes and share their cache lines.
    const bool is_empty = ray.begin >= ray.end;
    ray.end = reduce_warp(is_empty ? 0 : ray.end, Highest{});
    ray.begin = min(ray.end, -reduce_warp(is_empty ? -INT_MAX : -ray.begin, Highest{}));
  }

  /// One gather brings four voxels' densities and their regions.
  __device__ TexelQuad texels(float column, float row, int plane) const {
    const VoxelQuad quad = gather(texture_, column, row, plane);
    return {{__float_as_uint(quad.upper_left), __float_as_uint(quad.upper_right), __float_as_uint(quad.lower_left),
             __float_as_uint(quad.lower_right)},
            quad.across,
            quad.down};
  }

  /// Within a region a share needs only filtered fetches, and a path none. So each lane tests one slab for all of the
  /// warp's rays, and a slab with no border gets only one gather, for its region.
  template <Measure kMeasure, class Visit>
  __device__ void walk(const Ray& own, const Visit& visit, float& of_region) const {
    if (!is_in_step_) return for_each_quad(*this, own, visit);
    const int left = min(x & ~(kWarpWidth - 1), shot_.width - 1);
    const int top = min(y & ~(kWarpHeight - 1), shot_.height - 1);
    const int end = slab_count(own.end);
    unsigned have_borders = 0;
    for (int slab = own.begin / kSlab, place = 0; slab < end; ++slab, place = (place + 1) % kWarp) {
      if (place == 0) {
        const RayBundle bundle = bundle_of(shot_, left, top, min(left + kWarpWidth, shot_.width) - 1,
                                           min(top + kWarpHeight, shot_.height) - 1);
        const int tested = slab + threadIdx.x % kWarp;
        have_borders =
            __ballot_sync(kWholeWarp, tested < end && may_meet_matter(borders_, shot_.source, bundle, tested));
      }
      Ray part = own;
      part.begin = kSlab * slab;
      part.end = min(part.begin + kSlab, borders_.size[2]);
      if ((have_borders >> place & 1U) != 0 || part.end < part.begin + kSlab) {
        for_each_quad(*this, part, visit);
        continue;
      }
      const auto k = static_cast<float>(part.begin);
      const float column = own.column + 0.5F + k * own.column_slope;
      const float row = own.row + 0.5F + k * own.row_slope;
      const TexelQuad first = texels(column + 0.5F, row + 0.5F, part.begin);
      float rest = 0;
#pragma unroll
      for (int n = 1; n < kSlab; ++n) {
        rest += kMeasure == Measure::path ? 1.0F
                                          : tex2DLayered<float>(texture_, column + n * own.column_slope,
                                                                row + n * own.row_slope, part.begin + n);
      }
      visit(first, k, 1.0F);
      of_region += rest;
    }
  }

  /// No other thread adds to this pixel, so the order is fixed.
  __device__ void add(float* sum, float part) const {
    if (is_in_window) atomicAdd(sum, part);
  }

  int x;
  int y;
  bool is_in_window;
  Ray ray;

 private:
  const Shot& shot_;
  const Occupancy& borders_;
  cudaTextureObject_t texture_;
  bool is_in_step_;
};

template <Measure kMeasure>
__global__ void __launch_bounds__(kTilePixels)
    label_kernel(const __grid_constant__ LabelView volume, const __grid_constant__ LabelCasts casts) {
  if (casts.tasks[blockIdx.x].shot.width == 0) return;
  const ThreadRay own(volume, casts);
  cast_labels<kMeasure>(own, volume.table, casts, own.ray, casts.pixel(blockIdx.x, own.x, own.y));
}

template <Measure kMeasure>
__global__ void __launch_bounds__(kTilePixels)
    weigh_kernel(const __grid_constant__ LabelView volume, const __grid_constant__ LabelCasts casts,
                 const __grid_constant__ Projections batch, float* weighed_sources) {
  const ThreadRay own(volume, casts);
  if (own.is_in_window)
    weigh_labels<kMeasure>(own, volume.table, casts, own.ray, batch, weighed_sources, blockIdx.x, own.x, own.y);
}

__global__ void fill_texels_kernel(const std::uint32_t* texels, LabelView volume) {
  const int x = blockIdx.x * kTileWidth + threadIdx.x;
  const int y = blockIdx.y * kTileHeight + threadIdx.y;
  const int z = blockIdx.z;
  if (x >= volume.size[0] || y >= volume.size[1]) return;
  const std::uint32_t texel = texels[voxel_index(volume.size, x, y, z)];
  constexpr int kBytes = sizeof(texel);
  const auto differs = [&](int i, int j, int k) {
    return i == volume.size[0] || j == volume.size[1] || k == volume.size[2] ||
           ((texels[voxel_index(volume.size, i, j, k)] ^ texel) & kRegionBits) != 0;
  };
  const bool is_border =
      x == 0 || y == 0 || z == 0 || differs(x + 1, y, z) || differs(x, y + 1, z) || differs(x, y, z + 1);
  for (int axis = 0; axis < 3; ++axis) {
    const auto [column, row, plane] = marching_size({x, y, z}, axis);
    surf2DLayeredwrite(texel, volume.surfaces[axis], column * kBytes, row, plane);
    const Occupancy& borders = volume.borders[axis];
    auto* cells = const_cast<std::uint64_t*>(borders.rows) + kCells * (plane / kSlab) + borders.cell_of(1, row);
    if (is_border) atomicOr(reinterpret_cast<unsigned long long*>(cells), 1ULL << borders.cell_of(0, column));
  }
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
