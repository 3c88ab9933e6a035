#pragma once

#include <cuda_runtime.h>

// The pixels of one block of a ray cast.
namespace rayfit::cuda {

inline constexpr int kTileWidth = 16;
inline constexpr int kTileHeight = 8;
inline constexpr int kTilePixels = kTileWidth * kTileHeight;

inline constexpr int kWarpWidth = 8;
inline constexpr int kWarpHeight = 4;

/// Morton order: the texture unit serves four lanes at once, and does best when they are a 2x2 square.
__device__ inline int2 place_in_tile(unsigned thread) {
  return make_int2((thread & 1U) | ((thread >> 1U) & 2U) | ((thread >> 2U) & 4U) | ((thread >> 3U) & 8U),
                   ((thread >> 1U) & 1U) | ((thread >> 2U) & 2U) | ((thread >> 3U) & 4U));
}

}  // namespace rayfit::cuda
