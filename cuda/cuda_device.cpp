#include "cuda/cuda_device.h"

#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "cuda/batches.h"
#include "cuda/pictures.h"
#include "cuda/volume.h"

namespace rayfit {
namespace cuda {
namespace {

DeviceLimits limits_of(const cudaDeviceProp& properties, std::size_t free_bytes) {
  return {.voxels = voxels_that_fit(free_bytes),
          .longest_side = longest_side_of(properties),
          .tasks_per_batch = 8192,
          .scanned_patches = 1e12 * properties.multiProcessorCount,
          .concurrent_runs = std::min(8, worker_thread_count())};
}

class Gpu final : public CudaDevice {
 public:
  Gpu(int ordinal, const cudaDeviceProp& properties, bool one_stream)
      : ordinal_(ordinal),
        description_(properties.name),
        limits_(limits_of(properties, free_bytes())),
        context_(std::make_unique<Context>(ordinal, properties, one_stream)) {}
  ~Gpu() override {
    const DeviceScope scope(ordinal_);
    context_.reset();
  }

  [[nodiscard]] std::string name() const override { return ordinal_ == 0 ? "cuda" : fmt::format("cuda:{}", ordinal_); }
  [[nodiscard]] std::string description() const override { return description_; }
  [[nodiscard]] DeviceLimits limits() const override { return limits_; }

  std::vector<std::unique_ptr<DeviceVolume>> upload(const VolumeUpload& upload,
                                                    std::span<const TissueRule> tissues) override {
    const DeviceScope scope(ordinal_);
    return CudaVolume::upload(*context_, upload, tissues);
  }
  std::unique_ptr<DeviceVolume> shrink(const DeviceVolume& larger, const Size3& size) override {
    const DeviceScope scope(ordinal_);
    return static_cast<const CudaVolume&>(larger).shrunk(size);
  }
  std::unique_ptr<DeviceImage> upload(std::shared_ptr<const Image> image) override {
    const DeviceScope scope(ordinal_);
    return upload_image(*context_, *image);
  }
  Image download(const DeviceImage& image) override {
    const auto& own = static_cast<const CudaImage&>(image);
    return download_image(*context_, own.pixels(), own.width, own.height);
  }
  TargetPlanes download(const DeviceTarget& target) override {
    return download_target(*context_, static_cast<const CudaTarget&>(target));
  }

  Ticket<std::vector<std::unique_ptr<DeviceTarget>>> make_targets(std::vector<TargetRecipe> recipes) override {
    const DeviceScope scope(ordinal_);
    return cuda::make_targets(*context_, recipes);
  }
  Ticket<std::unique_ptr<DeviceImage>> draw(std::vector<RenderPass> passes, const DeviceImage* taken_from) override {
    const DeviceScope scope(ordinal_);
    return cuda::draw(*context_, passes, taken_from);
  }
  Ticket<std::vector<Score>> scores(Batch batch, Metric metric) override {
    const DeviceScope scope(ordinal_);
    return compare<Score>(*context_, batch, metric);
  }
  Ticket<std::vector<ScoreGradient>> gradients(Batch batch, Metric metric) override {
    const DeviceScope scope(ordinal_);
    return compare<ScoreGradient>(*context_, batch, metric);
  }
  Ticket<std::vector<ScoreHessian>> hessians(Batch batch) override {
    const DeviceScope scope(ordinal_);
    return compare<ScoreHessian>(*context_, batch, Metric::patch_gradient);
  }
  Ticket<std::vector<BestShift>> scan(Scan scan) override {
    const DeviceScope scope(ordinal_);
    return cuda::scan(*context_, scan);
  }

  void begin_range(const char* name) override { nvtxRangePushA(name); }
  void end_range() override { nvtxRangePop(); }

  [[nodiscard]] int ordinal() const override { return ordinal_; }
  [[nodiscard]] Traffic traffic() const override { return context_->traffic(); }
  [[nodiscard]] std::size_t free_bytes() const override {
    const DeviceScope scope(ordinal_);
    std::size_t free = 0;
    std::size_t total = 0;
    RAYFIT_CUDA_CHECK(cudaMemGetInfo(&free, &total));
    return free;
  }
  void cast_unread(const Batch& batch) override {
    const DeviceScope scope(ordinal_);
    cuda::cast_unread(*context_, batch);
  }
  void begin_timeline() override {
    const DeviceScope scope(ordinal_);
    context_->begin_timeline();
  }
  std::vector<StreamSpan> end_timeline() override {
    const DeviceScope scope(ordinal_);
    return context_->end_timeline();
  }

 private:
  int ordinal_;
  std::string description_;
  DeviceLimits limits_;
  std::unique_ptr<Context> context_;
};

}  // namespace
}  // namespace cuda

int count_cuda_devices() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaErrorInsufficientDriver) {
    throw InputError(fmt::format("no NVIDIA driver was found, or it is too old for CUDA {}", CUDART_VERSION / 1000));
  }
  if (error != cudaSuccess) throw InputError(cudaGetErrorString(error));
  return count;
}

std::unique_ptr<CudaDevice> make_cuda_device(int ordinal, bool one_stream) {
  const cudaDeviceProp properties = cuda::start_gpu(ordinal);
  const cuda::DeviceScope scope(ordinal);
  start_worker_threads([ordinal] { const cuda::DeviceScope first_use(ordinal); });
  return std::make_unique<cuda::Gpu>(ordinal, properties, one_stream);
}

}  // namespace rayfit
