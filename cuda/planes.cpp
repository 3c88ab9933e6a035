#include "cuda/planes.h"

namespace rayfit::cuda {

Planes::Planes(const Size3& size) {
  const cudaChannelFormatDesc half = cudaCreateChannelDesc(16, 0, 0, 0, cudaChannelFormatKindFloat);
  const cudaExtent extent{static_cast<std::size_t>(size[0]), static_cast<std::size_t>(size[1]),
                          static_cast<std::size_t>(size[2])};
  RAYFIT_CUDA_CHECK(cudaMalloc3DArray(array_.receive(), &half, extent, cudaArrayLayered | cudaArraySurfaceLoadStore));
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array_.get();
  cudaTextureDesc sampling{};
  sampling.addressMode[0] = cudaAddressModeBorder;
  sampling.addressMode[1] = cudaAddressModeBorder;
  sampling.filterMode = cudaFilterModeLinear;
  RAYFIT_CUDA_CHECK(cudaCreateTextureObject(texture_.receive(), &resource, &sampling, nullptr));
  RAYFIT_CUDA_CHECK(cudaCreateSurfaceObject(surface_.receive(), &resource));
}

CudaVolume::CudaVolume(const Size3& size, float unit)
    : DeviceVolume(size),
      planes_{Planes(marching_size(size, 0)), Planes(marching_size(size, 1)), Planes(size)},
      unit_(unit) {}

VolumeView CudaVolume::view() const {
  return {{planes_[0].texture(), planes_[1].texture(), planes_[2].texture()},
          {planes_[0].surface(), planes_[1].surface(), planes_[2].surface()},
          size(),
          unit_};
}

}  // namespace rayfit::cuda
