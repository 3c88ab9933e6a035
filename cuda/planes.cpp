#include "cuda/planes.h"

#include <algorithm>

namespace rayfit::cuda {

Planes::Planes(const Size3& room, bool is_wide) : size(room) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc(is_wide ? 32 : 16, 0, 0, 0, cudaChannelFormatKindFloat);
  const cudaExtent extent{static_cast<std::size_t>(size[0]), static_cast<std::size_t>(size[1]),
                          static_cast<std::size_t>(size[2])};
  RAYFIT_CUDA_CHECK(cudaMalloc3DArray(array.receive(), &format, extent, cudaArrayLayered | cudaArraySurfaceLoadStore));
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array.get();
  cudaTextureDesc sampling{};
  sampling.addressMode[0] = cudaAddressModeBorder;
  sampling.addressMode[1] = cudaAddressModeBorder;
  sampling.filterMode = cudaFilterModeLinear;
  RAYFIT_CUDA_CHECK(cudaCreateTextureObject(texture.receive(), &resource, &sampling, nullptr));
  RAYFIT_CUDA_CHECK(cudaCreateSurfaceObject(surface.receive(), &resource));
}

PlanesPool::PlanesPool() {
  constexpr int kReady = 32;
  for (int i = 0; i < kReady; ++i) idle_[0].push_back(std::make_unique<Planes>(Size3{kSides[0], kSides[0], kSides[0]}));
}

std::shared_ptr<const Planes> PlanesPool::take(const Size3& size) {
  constexpr std::size_t kMostIdle = 64;
  const auto* side = std::ranges::lower_bound(kSides, std::ranges::max(size));
  if (side == kSides.end()) return std::make_shared<Planes>(size);
  auto& idle = idle_[side - kSides.begin()];
  std::unique_ptr<const Planes> cube;
  if (const std::scoped_lock lock(mutex_); !idle.empty()) {
    cube = std::move(idle.back());
    idle.pop_back();
  }
  if (!cube) cube = std::make_unique<Planes>(Size3{*side, *side, *side});
  return {cube.release(), [this, &idle](const Planes* returned) {
            std::unique_ptr<const Planes> own(returned);
            const std::scoped_lock lock(mutex_);
            if (idle.size() < kMostIdle) idle.push_back(std::move(own));
          }};
}

}  // namespace rayfit::cuda
