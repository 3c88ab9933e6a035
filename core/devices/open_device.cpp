#include "core/devices/open_device.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "core/base/error.h"
#include "core/cpu/cpu_device.h"
#include "core/geometry/shot.h"
#include "core/registration/target.h"
#include "cuda/cuda_device.h"

namespace rayfit {
namespace {

int gpu_ordinal(const std::string& name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name == "auto" || name == "cuda") return 0;
  int ordinal = -1;
  const char* end = name.data() + name.size();
  if (!name.starts_with(kPrefix) || std::from_chars(name.data() + kPrefix.size(), end, ordinal).ptr != end ||
      ordinal < 0) {
    throw InputError(fmt::format("unknown device '{}'; expected auto, cpu, cuda or cuda:N", name));
  }
  return ordinal;
}

}  // namespace

void self_test(Device& device) {
  constexpr int kSide = 16;
  constexpr int kPixels = 34;
  const Size3 size{kSide, kSide, kSide};
  const std::vector<float> ones(voxel_count(size), 1.0F);
  const auto cube = device.upload(VolumeUpload{.voxels = ones.data(), .stored_size = size, .size = size});
  const auto smaller = device.shrink(*cube, {kSide - 1, kSide - 1, kSide - 1});
  const Camera camera =
      Camera::from_detector({7.5, 7.5, -500}, {-9, -9, 7.5}, Vec3::UnitX(), Vec3::UnitY(), kPixels, kPixels);
  Image drr(kPixels, kPixels);
  device.render(make_passes(camera, Affine::Identity(), *cube), drr.pixels);
  device.finish();

  const auto for_scoring = device.upload(Target(drr, {}, TargetUse::scoring).view());
  const auto for_scanning = device.upload(Target(drr, {}, TargetUse::scanning).view());
  // Enough of them that a GPU runs the kernels for batches as well as those for single poses.
  const std::vector<Shot> shots(device.name() == "cpu" ? 1 : 256,
                                make_shot(camera, Affine::Identity(), {0, 0, kPixels, kPixels}));
  const Comparison comparison{cube.get(), for_scoring.get(), 1e-3F, shots};
  std::vector<Score> scores(shots.size());
  BestShift best;
  device.score(comparison, Metric::patch_gradient, scores);
  device.scan({cube.get(), for_scanning.get(), 1e-3F, std::span(shots).first(1)}, std::array{ShiftRange{-2, -2, 5, 5}},
              false, {&best, 1});
  device.finish();
  const Score& score = scores.back();
  if (!(std::abs(drr(kPixels / 2, kPixels / 2) - kSide) < 0.1 && drr(0, 0) == 0 && score.support > 1 &&
        std::abs(score.value / score.support - 1) < 0.01 && best.value > 1 && best.left == 0 && best.top == 0)) {
    throw std::runtime_error(
        fmt::format("{} fails its self-test: it draws or scores a known cube wrongly", device.description()));
  }
}

OpenedDevice open_device(const std::string& name) {
  OpenedDevice opened;
  if (name != "cpu") {
    const int ordinal = gpu_ordinal(name);
    try {
      opened.device = make_cuda_device(ordinal);
      self_test(*opened.device);
      return opened;
    } catch (const std::runtime_error& error) {
      if (name != "auto") throw InputError(fmt::format("cannot use --device {}: {}", name, error.what()));
      opened.why_not_gpu = error.what();
    }
  }
  opened.device = make_cpu_device();
  self_test(*opened.device);
  return opened;
}

}  // namespace rayfit
