#include <cmath>

#include "bench/measurements.h"
#include "bench/workload.h"
#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/geometry/rigs.h"
#include "core/platform/memory.h"
#include "core/registration/engine.h"
#include "core/simulation/exposure.h"
#include "core/simulation/phantom.h"
#include "cuda/cuda_device.h"

namespace rayfit::bench {
namespace {

/// The same box in more voxels, each a copy of its nearest.
Volume enlarged(const Volume& small, double scale) {
  Volume large{.units = small.units, .highest = small.highest};
  Vec3 step;
  for (int axis = 0; axis < 3; ++axis) {
    large.size[axis] = static_cast<int>(std::lround(kLargeVolume[axis] * std::cbrt(scale)));
    step[axis] = static_cast<double>(small.size[axis]) / large.size[axis];
  }
  large.volume_from_voxel = small.volume_from_voxel;
  large.volume_from_voxel.translate(((step.array() - 1) / 2).matrix()).scale(step);
  large.voxels.resize(voxel_count(large.size));
  const auto nearest = [&](int index, int axis) { return static_cast<int>((index + 0.5) * step[axis]); };
  parallel_for(large.size[2], 1, [&](int z) {
    for (int y = 0; y < large.size[1]; ++y) {
      for (int x = 0; x < large.size[0]; ++x)
        large.voxels[voxel_index(large.size, x, y, z)] = small(nearest(x, 0), nearest(y, 1), nearest(z, 2));
    }
  });
  return large;
}

Scene large_scene(Device& device, double scale, const Rigid& truth, Random& random) {
  constexpr int kPixels = 2048;
  const auto phantom = std::make_shared<const Volume>(make_phantom({.voxel_mm = 1.3}));
  const XraySimulator simulator(device, std::array{Object{"pelvis", phantom}});
  Scene scene{{{"pelvis", std::make_shared<Volume>(enlarged(*phantom, scale))}}, {}};
  for (const double angle : {-20, 60}) {
    const Camera camera = CArm{angle, 0, 1100, 750, {0.18, 0.18}}.camera(kPixels, kPixels);
    scene.views.push_back(
        {"view", camera,
         std::make_shared<Image>(simulator.expose(camera, std::array{std::optional(truth)}, {}, random))});
  }
  return scene;
}

}  // namespace

void measure_registration(Device& device, double scale, const Report& report) {
  constexpr double kMegabyte = 1e6;
  const auto* gpu = dynamic_cast<const CudaDevice*>(&device);
  const std::size_t free_before = gpu != nullptr ? gpu->free_bytes() : 0;
  std::size_t least_free = free_before;
  Random random(1);
  const Rigid truth = motion_about(Vec3::Zero(), rotation_from_angles({4, -3, 6}), {3, -2, 5});
  Scene scene = large_scene(device, scale, truth, random);
  const Shape shape = survey_volume(*scene.objects[0].volume, false).shape;
  std::vector<double> seconds;
  std::vector<double> errors;
  for (int round = 0; round < 3; ++round) {
    scene.objects[0].initial_pose = perturbed_pose(truth, shape, 10, random);
    Engine engine(device);  // a new one, so that each round uploads the volume
    const Outcome outcome = engine.run(scene, {});
    seconds.push_back(outcome.seconds);
    errors.push_back(mean_distance(truth, outcome.objects[0].world_from_volume, shape.points));
    if (gpu != nullptr) least_free = std::min(least_free, gpu->free_bytes());
  }
  report({"registration_s", median(seconds)});
  report({"registration_worst_error_mm", std::ranges::max(errors)});
  report({"registration_host_peak_mb", static_cast<double>(platform::peak_memory_bytes()) / kMegabyte});
  if (gpu != nullptr) report({"registration_gpu_mb", static_cast<double>(free_before - least_free) / kMegabyte});
}

}  // namespace rayfit::bench
