#include <cub/block/block_reduce.cuh>

#include "cuda/kernels.h"

namespace rayfit::cuda {
namespace {

constexpr int kThreads = kMaxStencilPatches * kMaxStencilPatches;

struct Better {
  /// Of equals, the first in reading order, as on the CPU.
  __device__ BestShift operator()(const BestShift& a, const BestShift& b) const {
    if (a.value != b.value) return a.value > b.value ? a : b;
    return (a.top != b.top ? a.top < b.top : a.left < b.left) ? a : b;
  }
};

using Quad = std::array<float, kPatch>;

/// Adds a stencil row's products with the target row at four neighbouring shifts. `row` is 16-byte aligned.
__device__ void add_row(const float4& stencil, const float* row, Quad& products) {
  const float4 a = __ldg(reinterpret_cast<const float4*>(row));
  const float4 b = __ldg(reinterpret_cast<const float4*>(row) + 1);
  const float values[] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z};
  for (int shift = 0; shift < kPatch; ++shift) {
    products[shift] =
        fmaf(stencil.x, values[shift],
             fmaf(stencil.y, values[shift + 1],
                  fmaf(stencil.z, values[shift + 2], fmaf(stencil.w, values[shift + 3], products[shift]))));
  }
}

/// One block for each shot. Each thread scores four shifts in a row at a time, which share their loads.
__global__ void scan_kernel(ShotBatch batch, const ShiftRange* ranges, TargetView target, float floor, bool either_sign,
                            BestShift* best) {
  using Reduce = cub::BlockReduce<BestShift, kThreads>;
  __shared__ typename Reduce::TempStorage storage;
  __shared__ float4 stencil[2 * kPatch][kThreads];
  __shared__ bool is_live[kThreads];
  const Shot& shot = batch.shots[blockIdx.x];
  const ShiftRange range = ranges[blockIdx.x];
  const int columns = patches_across(shot.width);
  const int rows = patches_across(shot.height);

  if (const int own = threadIdx.x; own < columns * rows) {
    const float* corner =
        batch.pixels + blockIdx.x * batch.width * batch.height + kPatch * (own / columns * shot.width + own % columns);
    PatchGradients patch;
    is_live[own] = make_stencil_patch([&](int x, int y) { return corner[y * shot.width + x]; }, floor, patch);
    for (int y = 0; y < kPatch; ++y) {
      const int first = kPatch * y;
      stencil[y][own] = make_float4(patch.x[first], patch.x[first + 1], patch.x[first + 2], patch.x[first + 3]);
      stencil[kPatch + y][own] =
          make_float4(patch.y[first], patch.y[first + 1], patch.y[first + 2], patch.y[first + 3]);
    }
  }
  __syncthreads();

  const int aligned_left = range.left & ~(kPatch - 1);
  const int groups = blocks_for(range.left + range.columns - aligned_left, kPatch);
  BestShift found{0.0F, shot.left, shot.top};
  for (int item = threadIdx.x; item < groups * range.rows; item += kThreads) {
    const int left = aligned_left + kPatch * (item % groups);
    const int top = range.top + item / groups;
    Quad totals{};
    for (int j = 0; j < rows; ++j) {
      const int y = top + kPatch * j;
      if (y < 0 || y > kPatch * (target.rows - 1)) continue;
      for (int i = 0; i < columns; ++i) {
        const int x = left + kPatch * i;
        const int patch = j * columns + i;
        if (!is_live[patch] || x < 0 || x >= target.stride()) continue;
        // The last patch of a row reads on into the next. Its gains there are 0.
        const int first = y * target.stride() + x;
        Quad products{};
        for (int row = 0; row < kPatch; ++row) {
          add_row(stencil[row][patch], target.gradient_x + first + row * target.stride(), products);
          add_row(stencil[kPatch + row][patch], target.gradient_y + first + row * target.stride(), products);
        }
        const float4 gains = __ldg(reinterpret_cast<const float4*>(target.patch_gain + first));
        const Quad r{products[0] * gains.x, products[1] * gains.y, products[2] * gains.z, products[3] * gains.w};
        for (int shift = 0; shift < kPatch; ++shift) totals[shift] += r[shift] * fabsf(r[shift]);
      }
    }
    for (int shift = 0; shift < kPatch; ++shift) {
      const float value = either_sign ? fabsf(totals[shift]) : totals[shift];
      const bool in_range = left + shift >= range.left && left + shift < range.left + range.columns;
      if (in_range && value > found.value) found = {value, left + shift, top};
    }
  }
  found = Reduce(storage).Reduce(found, Better{});
  if (threadIdx.x == 0) best[blockIdx.x] = found;
}

}  // namespace

void launch_scan(cudaStream_t stream, const ShotBatch& batch, const ShiftRange* ranges, const TargetView& target,
                 float floor, bool either_sign, BestShift* best) {
  scan_kernel<<<batch.count, kThreads, 0, stream>>>(batch, ranges, target, floor, either_sign, best);
  RAYFIT_CUDA_CHECK(cudaGetLastError());
}

}  // namespace rayfit::cuda
