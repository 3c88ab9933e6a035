#include <fmt/format.h>

#include "core/backend/tensor_device.h"
#include "core/base/error.h"
#include "cuda/tensor_kernels.h"
#include "cuda/volume.h"

namespace rayfit {
namespace cuda {
namespace {

/// Unlike a `CudaVolume` it draws on no pool, so it leaves the card's memory to the caller.
class StandaloneVolume final : public DeviceVolume {
 public:
  StandaloneVolume(int ordinal, const VolumeUpload& upload, const TissueRule& tissue, float opacity,
                   cudaStream_t stream)
      : DeviceVolume(upload.size), ordinal_(ordinal), has_metal_(opacity > 0) {
    ComparisonView view{.volume = {.size = size(), .unit = texel_unit(upload)}, .opacity = opacity};
    memory_ = make_device_memory(sizeof(view) + occupancy_bytes(size()));
    add_planes(planes_, static_cast<std::byte*>(memory_.get()) + sizeof(view), view.volume);
    launch_fill(stream, upload, tissue, view.volume);
    launch_transpose(stream, view.volume);
    launch_occupancy(stream, view.volume);
    RAYFIT_CUDA_CHECK(cudaMemcpyAsync(memory_.get(), &view, sizeof(view), cudaMemcpyHostToDevice, stream));
    RAYFIT_CUDA_CHECK(cudaStreamSynchronize(stream));
  }
  ~StandaloneVolume() override {
    const DeviceScope scope(ordinal_);
    defer(cudaDeviceSynchronize());  // any stream may still be drawing it
    planes_ = {};
    memory_ = {};
  }

  [[nodiscard]] const ComparisonView* view() const { return static_cast<const ComparisonView*>(memory_.get()); }
  [[nodiscard]] bool has_metal() const { return has_metal_; }

 private:
  int ordinal_;
  bool has_metal_;
  PlanesByAxis planes_;
  DeviceMemory memory_;  ///< the view, and then the occupancy
};

class CudaTensorDevice final : public TensorDevice {
 public:
  CudaTensorDevice(int ordinal, const cudaDeviceProp& properties)
      : ordinal_(ordinal),
        resident_threads_(resident_threads_of(properties)),
        longest_side_(longest_side_of(properties)) {}

  std::unique_ptr<DeviceVolume> upload(const VolumeUpload& upload, const TissueRule& tissue, float opacity,
                                       CallerStream stream) override {
    if (std::ranges::max(upload.size) > longest_side_)
      throw InputError(fmt::format("this GPU takes volumes of at most {} voxels along an axis", longest_side_));
    const DeviceScope scope(ordinal_);
    return std::make_unique<StandaloneVolume>(ordinal_, upload, tissue, opacity, static_cast<cudaStream_t>(stream));
  }

  void project(const DeviceVolume& volume, const Projections& batch, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    const auto& own = static_cast<const StandaloneVolume&>(volume);
    launch_aim(static_cast<cudaStream_t>(stream), batch);
    const TaskList list{own.view(),   batch.tasks,       batch.count, batch.width,
                        batch.height, batch.plane_count, batch.planes};
    launch_cast(static_cast<cudaStream_t>(stream), list, {.has_metal = own.has_metal()}, resident_threads_);
    if (batch.plane_count > 1) launch_sample_sources(static_cast<cudaStream_t>(stream), list, batch.sources());
    if (batch.pictures == nullptr) return;
    const std::size_t bytes = batch.pixels() * sizeof(float);
    RAYFIT_CUDA_CHECK(cudaMemcpy2DAsync(batch.pictures, bytes, batch.planes, batch.plane_count * bytes, bytes,
                                        batch.count, cudaMemcpyDeviceToDevice, static_cast<cudaStream_t>(stream)));
  }

  void pull_back(const Projections& batch, const ProjectionGradients& gradients, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    launch_pull_back(static_cast<cudaStream_t>(stream), batch, gradients);
  }

  void correlate(const Correlations& batch, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    launch_correlation(static_cast<cudaStream_t>(stream), batch);
  }

  void pull_back(const Correlations& batch, const float* by_mean, float* by_pixel, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    launch_pull_back(static_cast<cudaStream_t>(stream), batch, by_mean, by_pixel);
  }

 private:
  int ordinal_;
  int resident_threads_;
  int longest_side_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<TensorDevice> make_cuda_tensor_device(int ordinal) {
  return std::make_unique<cuda::CudaTensorDevice>(ordinal, cuda::start_gpu(ordinal));
}

}  // namespace rayfit
