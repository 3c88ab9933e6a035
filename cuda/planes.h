#pragma once

#include <array>

#include "core/backend/device.h"
#include "cuda/handles.h"

namespace rayfit::cuda {

/// Half floats in a layered 2D texture. Bilinear fetches from one run twice as fast as trilinear ones from 3D.
class Planes {
 public:
  /// `size` is columns, rows and layers.
  explicit Planes(const Size3& size);

  [[nodiscard]] cudaTextureObject_t texture() const { return texture_.get(); }
  [[nodiscard]] cudaSurfaceObject_t surface() const { return surface_.get(); }

 private:
  Array array_;
  Texture texture_;
  Surface surface_;
};

/// What kernels see of a volume: a stack of planes across each axis.
struct VolumeView {
  std::array<cudaTextureObject_t, 3> textures;
  std::array<cudaSurfaceObject_t, 3> surfaces;
  Size3 size;
  float unit;  ///< the attenuation of a stored 1
};

class CudaVolume final : public DeviceVolume {
 public:
  CudaVolume(const Size3& size, float unit);
  [[nodiscard]] VolumeView view() const;

 private:
  std::array<Planes, 3> planes_;
  float unit_;
};

}  // namespace rayfit::cuda
