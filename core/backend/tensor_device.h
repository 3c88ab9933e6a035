#pragma once

#include "core/backend/device.h"
#include "core/backend/picture_correlation.h"

namespace rayfit {

/// A CUDA stream of the caller's. The CPU has none.
using CallerStream = void*;

/// A device for a caller that owns the memory and orders the work, as PyTorch does. Every pointer is to that device's
/// memory. Only `upload` allocates or waits; on a GPU the rest just puts kernels on the stream.
class TensorDevice : public DeviceResource {
 public:
  /// All of the voxels; nothing is cropped or faded.
  virtual std::unique_ptr<DeviceVolume> upload(const VolumeUpload& upload, const TissueRule& tissue, float opacity,
                                               CallerStream stream) = 0;
  virtual void project(const DeviceVolume& volume, const Projections& batch, CallerStream stream) = 0;
  /// For a batch that was projected with all `kRayPlanes`.
  virtual void pull_back(const Projections& batch, const ProjectionGradients& gradients, CallerStream stream) = 0;

  virtual void correlate(const Correlations& batch, CallerStream stream) = 0;
  /// From a loss's derivatives by the mean of each DRR's patches to those by its pixels. It needs only `by_sobel`.
  virtual void pull_back(const Correlations& batch, const float* by_mean, float* by_pixel, CallerStream stream) = 0;
};

std::unique_ptr<TensorDevice> make_cpu_tensor_device();
/// Throws InputError, with the reason, if that GPU cannot be used.
std::unique_ptr<TensorDevice> make_cuda_tensor_device(int ordinal);

}  // namespace rayfit
