#pragma once

#include <mutex>

#include "core/backend/device.h"
#include "cuda/context.h"
#include "cuda/kernels.h"

namespace rayfit::cuda {

using PlanesByAxis = std::array<std::shared_ptr<const Planes>, 3>;

/// The attenuation of a stored 1.
float texel_unit(const VolumeUpload& upload);
std::size_t occupancy_bytes(const Size3& size);
/// Makes the planes that are missing, and points the view at all of them and at room for its occupancy.
void add_planes(PlanesByAxis& planes, std::byte* occupancy, VolumeView& view);

/// It starts with the planes across z alone, which is all that a volume needs to be shrunk.
class CudaVolume final : public DeviceVolume {
 public:
  CudaVolume(Context& context, const Size3& size, float unit, bool skips_empty_space);
  ~CudaVolume() override;

  static std::vector<std::unique_ptr<DeviceVolume>> upload(Context& context, const VolumeUpload& upload,
                                                           std::span<const TissueRule> tissues);
  [[nodiscard]] std::unique_ptr<DeviceVolume> shrunk(const Size3& size) const;
  /// The first call makes the other planes and the occupancy, and waits for them.
  [[nodiscard]] const VolumeView& for_casting() const;

 private:
  Context& context_;
  bool skips_empty_space_;
  VolumeView across_z_{};
  mutable std::once_flag completed_;
  mutable PlanesByAxis planes_;
  mutable BlockPool::Block occupancy_;
  mutable VolumeView whole_{};
};

}  // namespace rayfit::cuda
