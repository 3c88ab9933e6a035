#include <fmt/format.h>

#include "core/backend/tensor_device.h"
#include "core/base/error.h"
#include "cuda/label_kernels.h"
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

class LabelledTextures final : public DeviceVolume {
 public:
  LabelledTextures(int ordinal, const LabelUpload& upload, cudaStream_t stream)
      : DeviceVolume(upload.size),
        ordinal_(ordinal),
        view_{.size = upload.size},
        borders_(make_device_memory(occupancy_bytes(size()))) {
    RAYFIT_CUDA_CHECK(cudaMemsetAsync(borders_.get(), 0, occupancy_bytes(size()), stream));
    const std::size_t words_each = occupancy_bytes(size()) / sizeof(std::uint64_t) / 3;
    for (int axis = 0; axis < 3; ++axis) {
      const Planes& planes = planes_.emplace_back(marching_size(size(), axis), true);
      view_.textures[axis] = planes.texture.get();
      view_.surfaces[axis] = planes.surface.get();
      view_.borders[axis] = {static_cast<std::uint64_t*>(borders_.get()) + axis * words_each, planes.size};
    }
    const auto copy_of = [&](const auto& values) {
      const std::size_t bytes = std::span(values).size_bytes();
      DeviceMemory memory = make_device_memory(bytes);
      RAYFIT_CUDA_CHECK(cudaMemcpyAsync(memory.get(), values.data(), bytes, cudaMemcpyHostToDevice, stream));
      return memory;
    };
    std::vector<int> table = upload.first;
    table.insert(table.end(), upload.channels.begin(), upload.channels.end());
    table_ = copy_of(table);
    view_.table = {static_cast<const int*>(table_.get()), static_cast<const int*>(table_.get()) + upload.first.size()};
    const DeviceMemory texels = copy_of(upload.texels);
    launch_fill(stream, static_cast<const std::uint32_t*>(texels.get()), view_);
    RAYFIT_CUDA_CHECK(cudaStreamSynchronize(stream));
  }
  ~LabelledTextures() override {
    const DeviceScope scope(ordinal_);
    defer(cudaDeviceSynchronize());  // any stream may still be drawing it
    planes_.clear();
    table_ = {};
    borders_ = {};
  }

  [[nodiscard]] const LabelView& view() const { return view_; }

 private:
  int ordinal_;
  LabelView view_;
  DeviceMemory borders_;
  std::vector<Planes> planes_;
  DeviceMemory table_;
};

class CudaTensorDevice final : public TensorDevice {
 public:
  CudaTensorDevice(int ordinal, const cudaDeviceProp& properties)
      : ordinal_(ordinal),
        resident_threads_(resident_threads_of(properties)),
        longest_side_(longest_side_of(properties)) {}

  std::unique_ptr<DeviceVolume> upload(const VolumeUpload& upload, const TissueRule& tissue, float opacity,
                                       CallerStream stream) override {
    require_fit(upload.size);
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

  void back_project(const Projections& batch, const float* by_pixel, float* by_voxel, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    launch_back_projection(static_cast<cudaStream_t>(stream), batch, by_pixel, by_voxel);
  }

  std::unique_ptr<DeviceVolume> upload(LabelUpload upload, CallerStream stream) override {
    require_fit(upload.size);
    const DeviceScope scope(ordinal_);
    return std::make_unique<LabelledTextures>(ordinal_, upload, static_cast<cudaStream_t>(stream));
  }

  void aim(const Projections& batch, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    launch_aim(static_cast<cudaStream_t>(stream), batch);
  }

  void cast(const DeviceVolume& labelled, const LabelCasts& casts, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    launch_cast(static_cast<cudaStream_t>(stream), static_cast<const LabelledTextures&>(labelled).view(), casts);
  }

  void weigh(const DeviceVolume& labelled, const LabelCasts& casts, const Projections& batch, float* weighed_sources,
             CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    launch_weigh(static_cast<cudaStream_t>(stream), static_cast<const LabelledTextures&>(labelled).view(), casts, batch,
                 weighed_sources);
  }

  void expose(const Exposures& batch, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    launch_exposure(static_cast<cudaStream_t>(stream), batch);
  }

  void mark(const Masks& batch, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    launch_masks(static_cast<cudaStream_t>(stream), batch);
  }

  void correlate(const Correlations& batch, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    launch_correlation(static_cast<cudaStream_t>(stream), batch);
  }

  void pull_back(const Correlations& batch, const float* by_mean, float* by_pixel, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    launch_pull_back(static_cast<cudaStream_t>(stream), batch, by_mean, by_pixel);
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    const DeviceScope scope(ordinal_);
    const auto memory = std::make_shared<DeviceMemory>(make_device_memory(bytes));
    return {memory, memory->get()};
  }

  void copy(void* to, const void* from, std::size_t bytes, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    if (bytes > 0)
      RAYFIT_CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, static_cast<cudaStream_t>(stream)));
  }

  void clear(void* memory, std::size_t bytes, CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    RAYFIT_CUDA_CHECK(cudaMemsetAsync(memory, 0, bytes, static_cast<cudaStream_t>(stream)));
  }

  void wait(CallerStream stream) override {
    const DeviceScope scope(ordinal_);
    RAYFIT_CUDA_CHECK(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)));
  }

 private:
  void require_fit(const Size3& size) const {
    if (std::ranges::max(size) > longest_side_)
      throw InputError(fmt::format("this GPU takes volumes of at most {} voxels along an axis", longest_side_));
  }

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
