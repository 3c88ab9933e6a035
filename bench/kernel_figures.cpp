#include <fmt/format.h>

#include "bench/measurements.h"
#include "bench/workload.h"
#include "bench/yardsticks.h"
#include "core/base/statistics.h"
#include "core/base/stopwatch.h"
#include "core/geometry/rigs.h"
#include "core/objective/model.h"
#include "cuda/cuda_device.h"

namespace rayfit::bench {
namespace {

constexpr int kStepPixels = 256;

/// The median wall time of a call, after one to warm up.
double microseconds_of(const std::function<void()>& work) {
  work();
  std::vector<double> times;
  for (const Stopwatch all; times.size() < 5 || all.seconds() < 0.25;) {
    const Stopwatch one;
    work();
    times.push_back(1e6 * one.seconds());
  }
  return median(times);
}

double samples_in(const Shot& shot, const Size3& size) {
  double samples = 0;
  for (int y = 0; y < shot.height; ++y) {
    for (int x = 0; x < shot.width; ++x) {
      const Ray ray =
          make_ray(shot, marching_size(size, shot.axis), static_cast<float>(x), static_cast<float>(y), false);
      samples += ray.end - ray.begin;
    }
  }
  return samples;
}

/// The time for each of the batch's DRRs, whose pixels stay on the device.
double microseconds_each(Device& device, const Batch& batch) {
  auto* gpu = dynamic_cast<CudaDevice*>(&device);
  const auto draw = [&](const Task& task) { device.draw({{batch.comparisons[0].volume, task.shot}}).get(); };
  return microseconds_of(
             [&] { gpu != nullptr ? gpu->cast_unread(batch) : void(std::ranges::for_each(batch.tasks, draw)); }) /
         static_cast<double>(batch.tasks.size());
}

int batch_size(const Device& device) { return dynamic_cast<const CudaDevice*>(&device) != nullptr ? 128 : 4; }

void measure_drrs(Device& device, const Workload& work, const std::stop_token& stop, const Report& report) {
  for (const int pixels : {256, 512}) {
    for (const int degrees : {0, 14, 45}) {
      for (const int count : {1, batch_size(device)}) {
        if (stop.stop_requested()) return;
        const Batch batch = nearby_tasks({&work.volume()}, bench_camera(kLargeVolume, pixels, degrees), count);
        const double each = microseconds_each(device, batch);
        const std::string key =
            fmt::format("drr_{}_at_{}_degrees_{}", pixels, degrees, count == 1 ? "alone" : "batched");
        report({key + "_us", each});
        report({key + "_per_s", 1e6 / each});
        if (count > 1) report({key + "_gsamples_per_s", 1e-3 * samples_in(batch.tasks[0].shot, kLargeVolume) / each});
      }
    }
  }
}

#ifdef RAYFIT_HAS_CUDA
void measure_yardsticks(CudaDevice& gpu, Workload& work, const Report& report) {
  const auto report_traffic = [&](const std::string& key, const std::function<void()>& step) {
    const Traffic before = gpu.traffic();
    step();
    report({key + "_to_device_bytes", static_cast<double>(gpu.traffic().to_device - before.to_device)});
    report({key + "_to_host_bytes", static_cast<double>(gpu.traffic().to_host - before.to_host)});
  };
  report_traffic("step", [&] { work.score(2, 1); });
  report_traffic("gradient_step", [&] { work.differentiate(); });
  {
    const std::unique_ptr<CudaDevice> single = make_cuda_device(gpu.ordinal(), true);
    Workload same(*single, kLargeVolume, kStepPixels);
    report({"step_on_one_stream_us", microseconds_of([&] { same.score(2, 1); })});
  }
  NaiveStep naive(dense_voxels(kLargeVolume), kLargeVolume, kStepPixels);
  report({"naive_step_us", microseconds_of([&] {
            for (const int view : {0, 1})
              naive.score(
                  nearby_tasks({&work.volume()}, work.camera(view).resized(kStepPixels, kStepPixels), 1).tasks[0].shot);
          })});
  report({"naive_step_to_device_bytes", 2.0 * static_cast<double>(naive.bytes_to_device())});
  report({"naive_step_to_host_bytes", 2.0 * static_cast<double>(naive.bytes_to_host())});
  report({"texture_ceiling_gsamples_per_s", 1e-9 * texture_ceiling()});
}
#endif

}  // namespace

void measure_kernels(Device& device, const std::stop_token& stop, const Report& report) {
  const int poses = device.name() == "cpu" ? 256 : 16384;
  Workload small(device, kSmallVolume, 64);
  report({"scored_poses_at_64_per_s", 1e6 * poses / microseconds_of([&] { small.score(1, poses); })});
  Workload large(device, kLargeVolume, kStepPixels);
  measure_drrs(device, large, stop, report);
  report({"step_us", microseconds_of([&] { large.score(2, 1); })});
  report({"gradient_step_us", microseconds_of([&] { large.differentiate(); })});
#ifdef RAYFIT_HAS_CUDA
  if (auto* gpu = dynamic_cast<CudaDevice*>(&device)) measure_yardsticks(*gpu, large, report);
#endif
}

void measure_skipping(Device& device, const Volume& ct, const Report& report) {
  // The field holds the bone's length, at its centroid.
  const Shape shape = survey_volume(ct, false).shape;
  const Rigid centred(Eigen::Translation3d(-shape.centroid));
  for (const int pixels : {256, 512}) {
    const double pixel_mm = shape.lengths[0] * 1100 / 750 / pixels;
    const Camera camera = CArm{14, 5, 1100, 750, {pixel_mm, pixel_mm}}.camera(pixels, pixels);
    for (const bool skips : {true, false}) {
      VolumeUpload upload = plain_upload(ct);
      upload.skips_empty_space = skips;
      const Grid grid(std::move(device.upload(upload, std::array{tissue_rule(ct.units, Tissue::bone)})[0]),
                      ct.volume_from_voxel);
      for (const int count : {1, batch_size(device)}) {
        Batch batch{{{grid.volume.get()}}};
        for (int i = 0; i < count; ++i) {
          const Rigid pose = Eigen::Translation3d(std::sin(i), std::sin(1.7 * i), std::sin(2.3 * i)) * centred;
          batch.tasks.push_back({make_shot(camera, grid.placed(pose.inverse()), {0, 0, pixels, pixels}), 0});
        }
        report({fmt::format("bone_drr_{}_{}_{}_us", pixels, count == 1 ? "alone" : "batched",
                            skips ? "skipping" : "not_skipping"),
                microseconds_each(device, batch)});
      }
    }
  }
}

}  // namespace rayfit::bench
