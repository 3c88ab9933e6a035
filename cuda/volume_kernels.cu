#include <cuda_fp16.h>

#include <algorithm>

#include "cuda/kernels.h"

namespace rayfit::cuda {
namespace {

constexpr int kTile = 32;
constexpr int kTileRows = 8;

__device__ void store(cudaSurfaceObject_t planes, int column, int row, int plane, float value) {
  surf2DLayeredwrite(__half_as_ushort(__float2half_rn(value)), planes, column * static_cast<int>(sizeof(__half)), row,
                     plane);
}

__device__ float fetch(const VolumeView& volume, int x, int y, int z) {
  return tex2DLayered<float>(volume.textures[2], x + 0.5F, y + 0.5F, z);
}

__global__ void clear_margin_kernel(cudaSurfaceObject_t planes, Size3 room, Size3 used) {
  const int x = blockIdx.x * kTile + threadIdx.x;
  const int y = blockIdx.y * kTileRows + threadIdx.y;
  const int z = blockIdx.z;
  if (x < room[0] && y < room[1] && (x >= used[0] || y >= used[1] || z >= used[2])) store(planes, x, y, z, 0);
}

__global__ void convert_kernel(const std::uint16_t* codes, VolumeUpload upload, TissueRule tissue, int first_row,
                               int rows, VolumeView volume) {
  const int x = blockIdx.y * kTile + threadIdx.x;
  const int row = blockIdx.x * kTileRows + threadIdx.y;
  if (x >= upload.size[0] || row >= rows) return;
  const int y = (first_row + row) % upload.size[1];
  const int z = (first_row + row) / upload.size[1];
  const bool kept =
      upload.keep == nullptr ||
      upload.keep[voxel_index(upload.keep_size, (x + upload.begin[0]) / upload.cell[0],
                              (y + upload.begin[1]) / upload.cell[1], (z + upload.begin[2]) / upload.cell[2])] != 0;
  const float weight = kept ? fade_weight(upload, 0, x) * fade_weight(upload, 1, y) * fade_weight(upload, 2, z) : 0.0F;
  const float density = codes[row * upload.size[0] + x] * (upload.highest / kHighestCode);
  store(volume.surfaces[2], x, y, z, tissue(density) * weight / volume.unit);
}

__global__ void fill_kernel(const float* voxels, DensityRule density, TissueRule tissue, VolumeView volume) {
  const int x = blockIdx.x * kTile + threadIdx.x;
  const int y = blockIdx.y * kTileRows + threadIdx.y;
  const int z = blockIdx.z;
  if (x >= volume.size[0] || y >= volume.size[1]) return;
  store(volume.surfaces[2], x, y, z, tissue(density(voxels[voxel_index(volume.size, x, y, z)])) / volume.unit);
}

__global__ void shrink_kernel(VolumeView larger, VolumeView volume) {
  const int x = blockIdx.x * kTile + threadIdx.x;
  const int y = blockIdx.y * kTileRows + threadIdx.y;
  const int z = blockIdx.z;
  if (x >= volume.size[0] || y >= volume.size[1]) return;
  const Tent across(x, static_cast<float>(larger.size[0]) / volume.size[0]);
  const Tent down(y, static_cast<float>(larger.size[1]) / volume.size[1]);
  const Tent deep(z, static_cast<float>(larger.size[2]) / volume.size[2]);
  float sum = 0;
  for (int k = max(0, deep.begin); k < min(larger.size[2], deep.end); ++k) {
    for (int j = down.begin; j < down.end; ++j) {
      const float weight = deep.weight(k) * down.weight(j);
      for (int i = across.begin; i < across.end; ++i) sum += weight * across.weight(i) * fetch(larger, i, j, k);
    }
  }
  store(volume.surfaces[2], x, y, z, sum);
}

/// Goes through shared memory, so that both copies are written along their rows.
__global__ void transpose_kernel(VolumeView volume) {
  __shared__ float tile[kTile][kTile + 1];
  const int left = blockIdx.x * kTile;
  const int top = blockIdx.y * kTile;
  const int z = blockIdx.z;
  for (int j = threadIdx.y; j < kTile; j += kTileRows) {
    const int x = left + threadIdx.x;
    tile[j][threadIdx.x] = fetch(volume, x, top + j, z);
    if (x < volume.size[0] && top + j < volume.size[1]) store(volume.surfaces[1], x, z, top + j, tile[j][threadIdx.x]);
  }
  __syncthreads();
  for (int i = threadIdx.y; i < kTile; i += kTileRows) {
    const int y = top + threadIdx.x;
    if (left + i < volume.size[0] && y < volume.size[1])
      store(volume.surfaces[0], y, z, left + i, tile[threadIdx.x][i]);
  }
}

/// A block for each row of cells of each slab, across each axis.
__global__ void occupancy_kernel(const __grid_constant__ VolumeView volume) {
  __shared__ unsigned long long cells;
  const int cell_row = blockIdx.x;
  const int slab = blockIdx.y;
  const Occupancy& occupancy = volume.occupancy[blockIdx.z];
  const Size3& size = occupancy.size;
  if (slab >= slab_count(size[2])) return;
  if (threadIdx.x == 0) cells = 0;
  __syncthreads();
  const int first_row = max(0, static_cast<int>(cell_row / occupancy.cells_per_voxel[1]) - 1);
  for (int x = threadIdx.x; x < size[0]; x += blockDim.x) {
    float sum = 0;
    for (int y = first_row; y < size[1] && occupancy.cell_of(1, y) <= cell_row; ++y) {
      if (occupancy.cell_of(1, y) < cell_row) continue;
      for (int n = 0; n < kSlab; ++n)
        sum += tex2DLayered<float>(volume.textures[blockIdx.z], x + 0.5F, y + 0.5F, min(kSlab * slab + n, size[2] - 1));
    }
    if (sum > 0) atomicOr(&cells, 1ULL << occupancy.cell_of(0, x));
  }
  __syncthreads();
  if (threadIdx.x == 0) const_cast<std::uint64_t*>(occupancy.rows)[kCells * slab + cell_row] = cells;
}

}  // namespace

void launch_clear_margin(cudaStream_t stream, cudaSurfaceObject_t planes, const Size3& room, const Size3& used) {
  const dim3 grid(blocks_for(room[0], kTile), blocks_for(room[1], kTileRows), room[2]);
  clear_margin_kernel<<<grid, dim3(kTile, kTileRows), 0, stream>>>(planes, room, used);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_convert(cudaStream_t stream, const std::uint16_t* codes, const VolumeUpload& upload,
                    const TissueRule& tissue, int first_row, int rows, const VolumeView& volume) {
  const dim3 grid(blocks_for(rows, kTileRows), blocks_for(upload.size[0], kTile));
  convert_kernel<<<grid, dim3(kTile, kTileRows), 0, stream>>>(codes, upload, tissue, first_row, rows, volume);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_fill(cudaStream_t stream, const VolumeUpload& upload, const TissueRule& tissue, const VolumeView& volume) {
  const dim3 grid(blocks_for(volume.size[0], kTile), blocks_for(volume.size[1], kTileRows), volume.size[2]);
  fill_kernel<<<grid, dim3(kTile, kTileRows), 0, stream>>>(upload.voxels, upload.density, tissue, volume);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_shrink(cudaStream_t stream, const VolumeView& larger, const VolumeView& volume) {
  const dim3 grid(blocks_for(volume.size[0], kTile), blocks_for(volume.size[1], kTileRows), volume.size[2]);
  shrink_kernel<<<grid, dim3(kTile, kTileRows), 0, stream>>>(larger, volume);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_transpose(cudaStream_t stream, const VolumeView& volume) {
  const dim3 grid(blocks_for(volume.size[0], kTile), blocks_for(volume.size[1], kTile), volume.size[2]);
  transpose_kernel<<<grid, dim3(kTile, kTileRows), 0, stream>>>(volume);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

void launch_occupancy(cudaStream_t stream, const VolumeView& volume) {
  const int longest = std::max({volume.size[0], volume.size[1], volume.size[2]});
  occupancy_kernel<<<dim3(kCells, slab_count(longest), 3), kTile * kTileRows, 0, stream>>>(volume);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

}  // namespace rayfit::cuda
