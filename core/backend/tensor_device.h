#pragma once

#include "core/backend/device.h"
#include "core/backend/labels.h"
#include "core/backend/physics.h"
#include "core/backend/picture_correlation.h"

namespace rayfit {

/// A CUDA stream of the caller's. The CPU has none.
using CallerStream = void*;

/// A labelled volume on the host; see `texel_of` and `RegionChannels`.
struct LabelUpload {
  Size3 size{};
  std::vector<std::uint32_t> texels;
  std::vector<int> first;
  std::vector<int> channels;
};

/// A device for a caller that owns the memory and orders the work, as PyTorch does. Every pointer is to that device's
/// memory. Only `upload`, `allocate` and `wait` allocate or wait; on a GPU the rest just puts kernels on the stream.
class TensorDevice : public DeviceResource {
 public:
  /// All of the voxels; nothing is cropped or faded.
  virtual std::unique_ptr<DeviceVolume> upload(const VolumeUpload& upload, const TissueRule& tissue, float opacity,
                                               CallerStream stream) = 0;
  virtual void project(const DeviceVolume& volume, const Projections& batch, CallerStream stream) = 0;
  /// For a batch that was projected with all `kRayPlanes`.
  virtual void pull_back(const Projections& batch, const ProjectionGradients& gradients, CallerStream stream) = 0;
  /// For a batch that was projected: adds a loss's derivatives by the voxels' attenuation to `by_voxel`.
  virtual void back_project(const Projections& batch, const float* by_pixel, float* by_voxel, CallerStream stream) = 0;

  /// Only `cast` and `weigh` take such a volume.
  virtual std::unique_ptr<DeviceVolume> upload(LabelUpload upload, CallerStream stream) = 0;
  /// Writes the batch's tasks.
  virtual void aim(const Projections& batch, CallerStream stream) = 0;
  /// Adds to the channels.
  virtual void cast(const DeviceVolume& labelled, const LabelCasts& casts, CallerStream stream) = 0;
  /// From a loss's derivatives by the channels, which `casts` holds, to the planes and sources that `pull_back` takes.
  virtual void weigh(const DeviceVolume& labelled, const LabelCasts& casts, const Projections& batch,
                     float* weighed_sources, CallerStream stream) = 0;

  virtual void expose(const Exposures& batch, CallerStream stream) = 0;
  virtual void mark(const Masks& batch, CallerStream stream) = 0;

  virtual void correlate(const Correlations& batch, CallerStream stream) = 0;
  /// From a loss's derivatives by the mean of each DRR's patches to those by its pixels. It needs only `by_sobel`.
  virtual void pull_back(const Correlations& batch, const float* by_mean, float* by_pixel, CallerStream stream) = 0;

  // For a caller that has no memory of its own there.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  /// Either side may be the host's, and is then done with when this returns.
  virtual void copy(void* to, const void* from, std::size_t bytes, CallerStream stream) = 0;
  virtual void clear(void* memory, std::size_t bytes, CallerStream stream) = 0;
  virtual void wait(CallerStream stream) = 0;
};

/// Memory on such a device, which grows as it is needed.
template <class Element>
class TensorBuffer {
 public:
  /// What it held is lost if it grows.
  Element* room_for(TensorDevice& device, std::size_t count) {
    if (count > count_) {
      *this = {};
      memory_ = device.allocate(count * sizeof(Element));
      count_ = count;
    }
    return static_cast<Element*>(memory_.get());
  }
  Element* holding(TensorDevice& device, std::span<const Element> values, CallerStream stream) {
    Element* room = room_for(device, values.size());
    device.copy(room, values.data(), values.size_bytes(), stream);
    return room;
  }

 private:
  std::shared_ptr<void> memory_;
  std::size_t count_ = 0;
};

std::unique_ptr<TensorDevice> make_cpu_tensor_device();
/// Throws InputError, with the reason, if that GPU cannot be used.
std::unique_ptr<TensorDevice> make_cuda_tensor_device(int ordinal);

}  // namespace rayfit
