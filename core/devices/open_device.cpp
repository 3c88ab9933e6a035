#include "core/devices/open_device.h"

#include <fmt/ranges.h>

#include <charconv>
#include <cmath>

#include "core/backend/tensor_device.h"
#include "core/base/error.h"
#include "core/cpu/cpu_device.h"
#include "core/geometry/shot.h"
#include "cuda/cuda_device.h"

namespace rayfit {
namespace {

int gpu_ordinal(const std::string& name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name == "cuda") return 0;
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
  const auto cube =
      std::move(device.upload({.voxels = ones.data(), .stored_size = size, .size = size}, std::array{TissueRule{}})[0]);
  const auto smaller = device.shrink(*cube, {kSide - 1, kSide - 1, kSide - 1});
  const Camera camera =
      Camera::from_detector({7.5, 7.5, -500}, {-9, -9, 7.5}, Vec3::UnitX(), Vec3::UnitY(), kPixels, kPixels);
  const Window whole{0, 0, kPixels, kPixels};
  const PlacedGrid grid{Affine::Identity(), Mat3::Identity(), size};
  const auto drr = std::make_shared<Image>(device.download(*device.draw(make_passes(camera, grid, *cube)).get()));

  const auto xray = device.upload(drr);
  const auto targets = device
                           .make_targets({{xray.get(),
                                           nullptr,
                                           whole,
                                           {.is_transmission = false},
                                           {{kPixels, kPixels}, {kPixels, kPixels, TargetUse::scanning}},
                                           0}})
                           .get();
  // This also loads each kernel that a registration needs, which a GPU does on first use.
  const auto batch_of = [&](const DeviceTarget& target, double shift) {
    const PlacedGrid shifted{Affine(Eigen::Translation3d(-shift, 0, 0)), grid.gram, size};
    return Batch{{{cube.get(), &target, nullptr, 1e-3F}}, {{make_shot(camera, shifted, whole), 0}}};
  };
  const Score score = device.scores(batch_of(*targets[0], 0), Metric::patch_gradient).get()[0];
  const ScoreGradient slope = device.gradients(batch_of(*targets[0], 0.4), Metric::patch_gradient).get()[0];
  const ScoreHessian steep = device.hessians(batch_of(*targets[0], -0.4)).get()[0];
  const BestShift best = device.scan({batch_of(*targets[1], 1), {-2, -2, 5, 5}}).get()[0];
  constexpr int kShiftAlongX = 3;
  if (!(std::abs((*drr)(kPixels / 2, kPixels / 2) - kSide) < 0.1 && (*drr)(0, 0) == 0 && score.support > 1 &&
        std::abs(share(score) - 1) < 0.01 && slope.gradient[kShiftAlongX] > 0 && steep.gradient[kShiftAlongX] < 0 &&
        best.value > 1 && best.right == -1 && best.down == 0)) {
    throw std::runtime_error(
        fmt::format("{} fails its self-test: it draws or scores a known cube wrongly", device.description()));
  }
}

OpenedDevice first_usable_device(const std::function<int()>& count_gpus,
                                 const std::function<std::unique_ptr<Device>(int)>& start_gpu) {
  constexpr std::size_t kUsualVoxels = std::size_t{512} * 512 * 128;
  constexpr std::size_t kAmpleVoxels = 8 * kUsualVoxels;
  std::unique_ptr<Device> roomiest;
  std::vector<std::string> causes;
  int count = 0;
  try {
    count = count_gpus();
  } catch (const InputError& error) {
    causes.emplace_back(error.what());
  }
  for (int ordinal = 0; ordinal < count && !(roomiest && roomiest->limits().voxels >= kAmpleVoxels); ++ordinal) {
    try {
      std::unique_ptr<Device> gpu = start_gpu(ordinal);
      if (gpu->limits().voxels < kUsualVoxels)
        throw OutOfDeviceMemory(gpu->description() + " has too little free memory");
      self_test(*gpu);
      if (!roomiest || gpu->limits().voxels > roomiest->limits().voxels) roomiest = std::move(gpu);
    } catch (const std::runtime_error& error) {
      causes.emplace_back(error.what());
    }
  }
  if (roomiest) return {std::move(roomiest)};
  return {open_device("cpu").device, fmt::to_string(fmt::join(causes, "; "))};
}

std::unique_ptr<TensorDevice> open_tensor_device(const std::string& name) {
  return name == "cpu" ? make_cpu_tensor_device() : make_cuda_tensor_device(gpu_ordinal(name));
}

OpenedDevice open_device(const std::string& name) {
  if (name == "auto")
    return first_usable_device(count_cuda_devices, [](int ordinal) { return make_cuda_device(ordinal); });
  OpenedDevice opened;
  if (name == "cpu") {
    opened.device = make_cpu_device();
  } else {
    const int ordinal = gpu_ordinal(name);
    try {
      opened.device = make_cuda_device(ordinal);
    } catch (const std::runtime_error& error) {
      throw Refusal({Code::no_device, fmt::format("cannot use the device {}: {}", name, error.what())});
    }
  }
  // A GPU that is there but wrong is a fault, not bad input.
  self_test(*opened.device);
  return opened;
}

}  // namespace rayfit
