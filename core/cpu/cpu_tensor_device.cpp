#include <algorithm>

#include "core/backend/tensor_device.h"
#include "core/base/parallel.h"
#include "core/cpu/cpu_cast.h"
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
    for (int i = 0; i < batch.count; ++i) {
      batch.tasks[i] = {ProjectionChain(batch, i).shot(), 0};
      if (std::isnan(batch.tasks[i].shot.gram[0])) {
        std::fill(batch.planes_of(i), batch.planes_of(i + 1), NAN);
      } else {
        cast({&own.voxels, batch.tasks[i].shot, false, own.opacity}, batch.plane_count, true, batch.planes_of(i));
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
        std::ranges::copy(stripe_gradient(batch, gradients.by_pixel, i, stripe, 0, 1), batch.stripe_sums(i, stripe));
      });
      std::array<float, kRayMotions> by_motion{};
      for (int motion = 0; motion < kRayMotions; ++motion) by_motion[motion] = sum_of_stripes(batch, i, motion);
      write_gradients(batch, gradients, i, by_motion.data());
    }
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

 private:
  static constexpr int kGrain = 1024;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<TensorDevice> make_cpu_tensor_device() { return std::make_unique<cpu::CpuTensorDevice>(); }

}  // namespace rayfit
