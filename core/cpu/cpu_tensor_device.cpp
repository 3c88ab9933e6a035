#include <algorithm>

#include "core/backend/back_projection.h"
#include "core/backend/tensor_device.h"
#include "core/base/parallel.h"
#include "core/cpu/cpu_cast.h"
#include "core/cpu/cpu_labels.h"
#include "core/cpu/cpu_volume.h"

namespace rayfit {
namespace cpu {
namespace {

struct OpaqueVolume final : DeviceVolume {
  OpaqueVolume(const VolumeUpload& upload, const TissueRule& tissue, float per_mm)
      : DeviceVolume(upload.size), voxels(upload, tissue), opacity(per_mm) {}
  CpuVolume voxels;
  float opacity;
};

class CpuTensorDevice final : public TensorDevice {
 public:
  std::unique_ptr<DeviceVolume> upload(const VolumeUpload& upload, const TissueRule& tissue, float opacity,
                                       CallerStream /*stream*/) override {
    return std::make_unique<OpaqueVolume>(upload, tissue, opacity);
  }

  void project(const DeviceVolume& volume, const Projections& batch, CallerStream /*stream*/) override {
    const auto& own = static_cast<const OpaqueVolume&>(volume);
    aim(batch, nullptr);
    for (int i = 0; i < batch.count; ++i) {
      if (std::isnan(batch.tasks[i].shot.gram[0])) {
        std::fill(batch.planes_of(i), batch.planes_of(i + 1), NAN);
      } else {
        cpu::cast({&own.voxels, batch.tasks[i].shot, false, own.opacity}, batch.plane_count, true, batch.planes_of(i));
      }
      const Shot& shot = batch.tasks[i].shot;
      const PlaneStack stack = own.voxels.planes(shot.axis);
      batch.sources()[i] = {stack.unit * sample_at_source(stack, 0, shot, stack.size), own.opacity};
      if (batch.pictures != nullptr)
        std::copy_n(batch.planes_of(i), batch.pixels(), batch.pictures + i * batch.pixels());
    }
  }

  void pull_back(const Projections& batch, const ProjectionGradients& gradients, CallerStream /*stream*/) override {
    for (int i = 0; i < batch.count; ++i) {
      parallel_for(kStripes, 1, [&](int stripe) {
        std::ranges::copy(stripe_gradient(batch, gradients, i, stripe, 0, 1), batch.stripe_sums(i, stripe));
      });
      std::array<float, kRayMotions> by_motion{};
      for (int motion = 0; motion < kRayMotions; ++motion) by_motion[motion] = sum_of_stripes(batch, i, motion);
      write_gradients(batch, gradients, i, by_motion.data());
    }
  }

  void back_project(const Projections& batch, const float* by_pixel, float* by_voxel,
                    CallerStream /*stream*/) override {
    constexpr int kPlanesEach = 32;  // no two threads share a plane
    for (int i = 0; i < batch.count; ++i) {
      const Shot& shot = batch.tasks[i].shot;
      parallel_for((batch.size[shot.axis] + kPlanesEach - 1) / kPlanesEach, 1, [&](int part) {
        for (int pixel = 0; pixel < batch.width * batch.height; ++pixel) {
          spread_ray(shot, batch.size, pixel % batch.width, pixel / batch.width, by_pixel[i * batch.pixels() + pixel],
                     part * kPlanesEach, (part + 1) * kPlanesEach,
                     [&](std::size_t voxel, float more) { by_voxel[voxel] += more; });
        }
      });
    }
  }

  std::unique_ptr<DeviceVolume> upload(LabelUpload upload, CallerStream /*stream*/) override {
    return std::make_unique<LabelledVoxels>(std::move(upload));
  }

  void aim(const Projections& batch, CallerStream /*stream*/) override {
    for (int i = 0; i < batch.count; ++i) batch.tasks[i] = {ProjectionChain(batch, i).shot(), 0};
  }

  void cast(const DeviceVolume& labelled, const LabelCasts& casts, CallerStream /*stream*/) override {
    static_cast<const LabelledVoxels&>(labelled).cast(casts);
  }

  void weigh(const DeviceVolume& labelled, const LabelCasts& casts, const Projections& batch, float* weighed_sources,
             CallerStream /*stream*/) override {
    static_cast<const LabelledVoxels&>(labelled).weigh(casts, batch, weighed_sources);
  }

  void expose(const Exposures& batch, CallerStream /*stream*/) override {
    for (int i = 0; i < batch.count; ++i) {
      for (int step = 0; step < kExposureStages; ++step) {
        const auto stage = static_cast<ExposureStage>(step);
        parallel_for(batch.items(stage), kGrain, [&](int item) { expose_item(batch, stage, i, item); });
      }
    }
  }

  void mark(const Masks& batch, CallerStream /*stream*/) override {
    for (int i = 0; i < batch.count; ++i)
      parallel_for(batch.width * batch.height, kGrain, [&](int pixel) { mark_pixel(batch, i, pixel); });
  }

  void correlate(const Correlations& batch, CallerStream /*stream*/) override {
    for (int i = 0; i < batch.count; ++i)
      parallel_for(batch.patches(), kGrain, [&](int patch) { correlate_pictures(batch, i, patch); });
  }

  void pull_back(const Correlations& batch, const float* by_mean, float* by_pixel, CallerStream /*stream*/) override {
    for (int i = 0; i < batch.count; ++i) {
      parallel_for(batch.width * batch.height, kGrain,
                   [&](int pixel) { write_pixel_derivative(batch, by_mean, i, pixel, by_pixel); });
    }
  }

  std::shared_ptr<void> allocate(std::size_t bytes) override {
    const auto memory = std::make_shared<std::vector<std::byte>>(bytes);
    return {memory, memory->data()};
  }
  void copy(void* to, const void* from, std::size_t bytes, CallerStream /*stream*/) override {
    std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
  }
  void clear(void* memory, std::size_t bytes, CallerStream /*stream*/) override {
    std::fill_n(static_cast<std::byte*>(memory), bytes, std::byte{});
  }
  void wait(CallerStream /*stream*/) override {}

 private:
  static constexpr int kGrain = 1024;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<TensorDevice> make_cpu_tensor_device() { return std::make_unique<cpu::CpuTensorDevice>(); }

}  // namespace rayfit
