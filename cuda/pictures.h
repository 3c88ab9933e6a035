#pragma once

#include "core/backend/device.h"
#include "cuda/context.h"
#include "cuda/kernels.h"

// X-rays, DRRs and targets on a GPU.
namespace rayfit::cuda {

struct CudaImage final : DeviceImage {
  CudaImage(Context& context, int columns, int rows)
      : width(columns),
        height(rows),
        memory(context.device_memory().take(voxel_count({columns, rows, sizeof(float)}))) {}
  [[nodiscard]] float* pixels() const { return reinterpret_cast<float*>(memory.get()); }

  int width;
  int height;
  BlockPool::Block memory;
};

struct CudaTarget final : DeviceTarget {
  TargetView view;
  const uint4* sliding_patches = nullptr;  ///< see `TargetJob`
  BlockPool::Block memory;
};

std::unique_ptr<DeviceImage> upload_image(Context& context, const Image& image);
Image download_image(Context& context, const float* pixels, int width, int height);
TargetPlanes download_target(Context& context, const CudaTarget& target);

Ticket<std::vector<std::unique_ptr<DeviceTarget>>> make_targets(Context& context,
                                                                std::span<const TargetRecipe> recipes);

}  // namespace rayfit::cuda
