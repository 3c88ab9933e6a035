#pragma once

#include <cuda_fp16.h>

#include "core/backend/patch.h"

// Small things that several kernels need.
namespace rayfit::cuda {

inline constexpr int kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFFU;

/// Combines the values of a whole warp in a fixed order. Every lane gets the result.
template <class T, class Combine>
__device__ T reduce_warp(T value, const Combine& combine) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(kWholeWarp, value, distance));
  return value;
}

/// The same for a whole block, which has one dimension.
template <class T, class Combine>
__device__ T reduce_block(T value, const Combine& combine) {
  __shared__ T by_warp[kWarp];
  value = reduce_warp(value, combine);
  __syncthreads();
  if (threadIdx.x % kWarp == 0) by_warp[threadIdx.x / kWarp] = value;
  __syncthreads();
  value = by_warp[0];
  for (unsigned warp = 1; warp < blockDim.x / kWarp; ++warp) value = combine(value, by_warp[warp]);
  return value;
}

struct Sum {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

struct Highest {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a > b ? a : b;
  }
};

/// A patch in half floats takes this many 16-byte words.
inline constexpr int kPatchWords = 4;

__device__ inline void store_halves(const PatchVector<float>& patch, float factor, uint4* words) {
  const auto pair = [&](int i) {
    return __half_as_ushort(__float2half_rn(factor * patch[i])) |
           static_cast<unsigned>(__half_as_ushort(__float2half_rn(factor * patch[i + 1]))) << 16U;
  };
  for (int k = 0; k < kPatchWords; ++k)
    words[k] = make_uint4(pair(8 * k), pair(8 * k + 2), pair(8 * k + 4), pair(8 * k + 6));
}

}  // namespace rayfit::cuda
