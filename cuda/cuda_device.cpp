#include "cuda/cuda_device.h"

#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <bit>
#include <exception>

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "cuda/pipeline.h"

namespace rayfit {
namespace cuda {
namespace {

/// Blocks of device memory that targets have given back. A new frame's targets reuse the last frame's, which spares
/// it an allocation and a device-wide wait for each.
class Recycler {
 public:
  struct Block {
    DeviceMemory memory;
    std::size_t bytes = 0;
  };

  Block take(std::size_t bytes) {
    const std::size_t rounded = std::bit_ceil(bytes);
    const auto found = std::ranges::find(spare_, rounded, &Block::bytes);
    if (found == spare_.end()) return {make_device_memory(rounded), rounded};
    Block block = std::move(*found);
    spare_.erase(found);
    return block;
  }
  void give_back(Block block) { spare_.push_back(std::move(block)); }

 private:
  std::vector<Block> spare_;
};

class CudaTarget final : public DeviceTarget {
 public:
  CudaTarget(Recycler& recycler, std::size_t bytes) : recycler_(recycler), block_(recycler.take(bytes)) {}
  ~CudaTarget() override { recycler_.give_back(std::move(block_)); }
  [[nodiscard]] float* floats() const { return static_cast<float*>(block_.memory.get()); }

  TargetView view;

 private:
  Recycler& recycler_;
  Recycler::Block block_;
};

VolumeView view_of(const DeviceVolume* volume) { return static_cast<const CudaVolume*>(volume)->view(); }
const TargetView& view_of(const DeviceTarget* target) { return static_cast<const CudaTarget*>(target)->view; }

/// The same rays for the rows of a window from `top` on.
Shot band_of(Shot shot, int top, int rows) {
  const auto y = static_cast<float>(top);
  auto& mm = shot.squared_mm;
  for (int k = 0; k < 3; ++k) shot.corner[k] += y * shot.per_row[k];
  mm = {mm[0] + y * (mm[2] + y * mm[5]), mm[1] + y * mm[4], mm[2] + 2 * y * mm[5], mm[3], mm[4], mm[5]};
  shot.height = rows;
  return shot;
}

class Gpu final : public CudaDevice {
 public:
  Gpu(int ordinal, const cudaDeviceProp& properties, int streams)
      : ordinal_(ordinal), properties_(properties), pipeline_(streams) {}

  [[nodiscard]] std::string name() const override { return ordinal_ == 0 ? "cuda" : fmt::format("cuda:{}", ordinal_); }
  [[nodiscard]] std::string description() const override { return properties_.name; }

  [[nodiscard]] bool fits(const Size3& size) const override {
    if (std::ranges::max(size) > std::min({properties_.maxTexture2DLayered[0], properties_.maxTexture2DLayered[2],
                                           properties_.maxSurface2DLayered[2]}))
      return false;
    // Three copies in half floats, padded, and the smaller levels.
    constexpr std::size_t kBytesPerVoxel = 11;
    constexpr std::size_t kSpareBytes = std::size_t{64} << 20U;
    return kBytesPerVoxel * voxel_count(size) + kSpareBytes <= free_bytes();
  }

  [[nodiscard]] std::size_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    RAYFIT_CUDA_CHECK(cudaSetDevice(ordinal_));
    RAYFIT_CUDA_CHECK(cudaMemGetInfo(&free, &total));
    return free;
  }

  std::unique_ptr<DeviceVolume> upload(const VolumeUpload& upload) override {
    const Call call(*this);
    // Half floats keep their precision from 2^-14 to 2^15, so the highest value is put near the top.
    auto volume = std::make_unique<CudaVolume>(upload.size, std::max(upload.highest, 1e-12F) / 1024);
    const int width = upload.size[0];
    const std::span keep(upload.keep, upload.keep == nullptr ? 0 : voxel_count(upload.keep_size));
    const int most_rows = static_cast<int>((Slot::kBytes - keep.size() - 16) / sizeof(float) / width);
    const int all_rows = upload.size[1] * upload.size[2];
    for (int first = 0; first < all_rows; first += most_rows) {
      const int rows = std::min(most_rows, all_rows - first);
      pipeline_.begin();
      const auto staged = pipeline_.stage<float>(static_cast<std::size_t>(rows) * width);
      parallel_for(rows, 128, [&](int row) {
        const int y = upload.begin[1] + (first + row) % upload.size[1];
        const int z = upload.begin[2] + (first + row) / upload.size[1];
        std::copy_n(upload.voxels + voxel_index(upload.stored_size, upload.begin[0], y, z), width,
                    staged.on_host + std::ptrdiff_t{row} * width);
      });
      VolumeUpload piece = upload;
      piece.voxels = staged.on_device;
      piece.keep = keep.empty() ? nullptr : pipeline_.stage_copy(keep);
      pipeline_.send();
      launch_convert(pipeline_.stream(), piece, first, rows, volume->view());
      pipeline_.end();
    }
    pipeline_.finish();
    pipeline_.begin();
    return with_all_axes(std::move(volume));
  }

  std::unique_ptr<DeviceVolume> shrink(const DeviceVolume& larger, const Size3& size) override {
    const Call call(*this);
    auto volume = std::make_unique<CudaVolume>(size, view_of(&larger).unit);
    pipeline_.begin();
    launch_shrink(pipeline_.stream(), view_of(&larger), volume->view());
    return with_all_axes(std::move(volume));
  }

  std::unique_ptr<DeviceTarget> upload(const TargetView& target) override {
    const Call call(*this);
    const std::size_t plane = std::size_t{kPatchPixels} * target.columns * target.rows;
    const std::size_t background =
        target.background == nullptr
            ? 0
            : static_cast<std::size_t>(pixels_across(target.columns)) * pixels_across(target.rows);
    auto uploaded = std::make_unique<CudaTarget>(recycler_, (4 * plane + background) * sizeof(float));
    uploaded->view = target;
    float* next = uploaded->floats();
    pipeline_.begin();
    // The scan kernel reads a little past each gradient plane, so the gains come after them.
    for (const float** pointer : {&uploaded->view.value, &uploaded->view.gradient_x, &uploaded->view.gradient_y,
                                  &uploaded->view.patch_gain, &uploaded->view.background}) {
      if (*pointer == nullptr) continue;
      const std::size_t count = pointer == &uploaded->view.background ? background : plane;
      RAYFIT_CUDA_CHECK(
          cudaMemcpyAsync(next, *pointer, count * sizeof(float), cudaMemcpyHostToDevice, pipeline_.stream()));
      *pointer = std::exchange(next, next + count);
    }
    pipeline_.end();
    pipeline_.finish();
    return uploaded;
  }

  void score(const Comparison& comparison, Metric metric, std::span<Score> scores) override {
    const Call call(*this);
    for (std::size_t first = 0; first < comparison.shots.size();) {
      ShotBatch batch = begin_batch(comparison.shots.subspan(first));
      cast(comparison, batch);
      launch_metric(pipeline_.stream(), batch, view_of(comparison.target), metric, comparison.floor,
                    pipeline_.lane().partials(), pipeline_.result(scores.subspan(first, batch.count)));
      pipeline_.mark("metric");
      pipeline_.end();
      first += batch.count;
    }
  }

  void scan(const Comparison& comparison, std::span<const ShiftRange> ranges, bool either_sign,
            std::span<BestShift> best) override {
    const Call call(*this);
    for (std::size_t first = 0; first < comparison.shots.size();) {
      ShotBatch batch = begin_batch(comparison.shots.subspan(first));
      const ShiftRange* on_device = pipeline_.stage_copy(ranges.subspan(first, batch.count));
      cast(comparison, batch);
      launch_scan(pipeline_.stream(), batch, on_device, view_of(comparison.target), comparison.floor, either_sign,
                  pipeline_.result(best.subspan(first, batch.count)));
      pipeline_.mark("scan");
      pipeline_.end();
      first += batch.count;
    }
  }

  void render(std::span<const RenderPass> passes, std::span<float> pixels) override {
    const Call call(*this);
    const int width = passes[0].shot.width;
    const int height = passes[0].shot.height;
    // A large picture leaves in bands, each read back while the next is drawn.
    const int most_rows = static_cast<int>((Slot::kBytes - passes.size() * sizeof(Shot) - 16) / sizeof(float) / width);
    for (int top = 0; top < height; top += most_rows) {
      const int rows = std::min(most_rows, height - top);
      pipeline_.begin();
      const auto shots = pipeline_.stage<Shot>(passes.size());
      for (std::size_t i = 0; i < passes.size(); ++i) shots.on_host[i] = band_of(passes[i].shot, top, rows);
      pipeline_.send();
      float* band = pipeline_.result(
          pixels.subspan(static_cast<std::size_t>(top) * width, static_cast<std::size_t>(rows) * width));
      for (std::size_t i = 0; i < passes.size(); ++i) {
        launch_cast(pipeline_.stream(), view_of(passes[i].volume), {shots.on_device + i, 1, width, rows, band},
                    {passes[i].main_axis_only, i > 0}, resident_threads());
      }
      pipeline_.mark("ray cast");
      pipeline_.end();
    }
  }

  void cast_unread(const DeviceVolume& volume, std::span<const Shot> shots) override {
    const Call call(*this);
    while (!shots.empty()) {
      const ShotBatch batch = begin_batch(shots);
      cast({.volume = &volume}, batch);
      pipeline_.end();
      shots = shots.subspan(batch.count);
    }
  }

  void finish() override {
    const Call call(*this);
    pipeline_.finish();
  }

  void begin_range(const char* name) override { nvtxRangePushA(name); }
  void end_range() override { nvtxRangePop(); }

  [[nodiscard]] int ordinal() const override { return ordinal_; }
  [[nodiscard]] Traffic traffic() const override { return pipeline_.traffic(); }
  void begin_timeline() override { pipeline_.begin_timeline(); }
  std::vector<StreamSpan> end_timeline() override { return pipeline_.end_timeline(); }

 private:
  /// Makes this GPU the calling thread's, and drops pending results if the call throws.
  class Call {
   public:
    explicit Call(Gpu& gpu) : gpu_(gpu) { RAYFIT_CUDA_CHECK(cudaSetDevice(gpu.ordinal_)); }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() {
      if (std::uncaught_exceptions() > exceptions_) gpu_.pipeline_.abandon();
    }

   private:
    Gpu& gpu_;
    int exceptions_ = std::uncaught_exceptions();
  };

  [[nodiscard]] int resident_threads() const {
    return properties_.multiProcessorCount * properties_.maxThreadsPerMultiProcessor;
  }

  /// Ends the piece that filled the planes across z. Both streams may use the volume from here on.
  std::unique_ptr<DeviceVolume> with_all_axes(std::unique_ptr<CudaVolume> volume) {
    launch_transpose(pipeline_.stream(), volume->view());
    pipeline_.end();
    pipeline_.finish();
    return volume;
  }

  /// Begins a piece with as many of the shots as one lane has pixels for.
  ShotBatch begin_batch(std::span<const Shot> shots) {
    constexpr std::size_t kMostShots = 8192;
    ShotBatch batch;
    for (const Shot& shot : shots.first(std::min(shots.size(), kMostShots))) {
      const int width = std::max(batch.width, shot.width);
      const int height = std::max(batch.height, shot.height);
      if (voxel_count({width, height, batch.count + 1}) > Lane::kPixels) break;
      batch = {nullptr, batch.count + 1, width, height, nullptr};
    }
    if (batch.count == 0) throw std::logic_error("a window is too large to be scored");
    pipeline_.begin();
    batch.shots = pipeline_.stage_copy(shots.first(batch.count));
    batch.pixels = static_cast<float*>(pipeline_.lane().pixels.get());
    return batch;
  }

  void cast(const Comparison& comparison, const ShotBatch& batch) {
    pipeline_.send();
    launch_cast(pipeline_.stream(), view_of(comparison.volume), batch, {}, resident_threads());
    pipeline_.mark("ray cast");
  }

  int ordinal_;
  cudaDeviceProp properties_;
  Pipeline pipeline_;
  Recycler recycler_;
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

std::unique_ptr<CudaDevice> make_cuda_device(int ordinal, int streams) {
  if (const int count = count_cuda_devices(); ordinal >= count) {
    throw InputError(fmt::format("there is no GPU {}: the {} here count from 0", ordinal, count));
  }
  cudaDeviceProp properties{};
  RAYFIT_CUDA_CHECK(cudaGetDeviceProperties(&properties, ordinal));
  if (10 * properties.major + properties.minor < 75) {
    throw InputError(fmt::format("{} has compute capability {}.{}, and 7.5 is needed", properties.name,
                                 properties.major, properties.minor));
  }
  if (const cudaError_t error = cudaSetDevice(ordinal); error != cudaSuccess) {
    throw InputError(fmt::format("{} cannot be started: {}", properties.name, cudaGetErrorString(error)));
  }
  start_worker_threads();
  return std::make_unique<cuda::Gpu>(ordinal, properties, streams);
}

}  // namespace rayfit
