#pragma once

#include <cuda_runtime.h>

#include "core/backend/ray.h"

namespace rayfit::cuda {

/// A gather at the corner that four texels share. CUDA C++ has no call for this on layers, but PTX has.
__device__ inline VoxelQuad gather(cudaTextureObject_t texture, float column, float row, int plane) {
  const float x = floorf(column);
  const float y = floorf(row);
  VoxelQuad around{.across = column - x, .down = row - y};
  asm("tld4.r.a2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}];"
      : "=f"(around.lower_left), "=f"(around.lower_right), "=f"(around.upper_right), "=f"(around.upper_left)
      : "l"(texture), "r"(plane), "f"(x), "f"(y));
  return around;
}

}  // namespace rayfit::cuda
