#include <fmt/format.h>

#include "bench/measurements.h"
#include "bench/workload.h"
#include "bench/yardsticks.h"
#include "core/base/statistics.h"
#include "core/base/stopwatch.h"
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

void measure_drrs(Device& device, const Workload& work, const std::stop_token& stop, const Report& report) {
  auto* gpu = dynamic_cast<CudaDevice*>(&device);
  for (const int pixels : {256, 512}) {
    Image picture(pixels, pixels);
    const auto draw = [&](const Shot& shot) {
      device.render(std::array{RenderPass{&work.volume(), shot}}, picture.pixels);
    };
    for (const int degrees : {0, 14, 45}) {
      for (const int count : {1, gpu != nullptr ? 128 : 4}) {
        if (stop.stop_requested()) return;
        const std::vector<Shot> shots = work.shots(bench_camera(kLargeVolume, pixels, degrees), count);
        const double each =
            microseconds_of([&] {
              gpu != nullptr ? gpu->cast_unread(work.volume(), shots) : void(std::ranges::for_each(shots, draw));
              device.finish();
            }) /
            count;
        const std::string key =
            fmt::format("drr_{}_at_{}_degrees_{}", pixels, degrees, count == 1 ? "alone" : "batched");
        report({key + "_us", each});
        report({key + "_per_s", 1e6 / each});
        if (count > 1) report({key + "_gsamples_per_s", 1e-3 * samples_in(shots[0], kLargeVolume) / each});
      }
    }
  }
}

#ifdef RAYFIT_HAS_CUDA
void measure_yardsticks(CudaDevice& gpu, Workload& work, const Report& report) {
  const Traffic before = gpu.traffic();
  work.score(2, 1);
  report({"step_to_device_bytes", static_cast<double>(gpu.traffic().to_device - before.to_device)});
  report({"step_to_host_bytes", static_cast<double>(gpu.traffic().to_host - before.to_host)});
  {
    const std::unique_ptr<CudaDevice> single = make_cuda_device(gpu.ordinal(), 1);
    Workload same(*single, kLargeVolume, kStepPixels);
    report({"step_on_one_stream_us", microseconds_of([&] { same.score(2, 1); })});
  }
  NaiveStep naive(dense_voxels(kLargeVolume), kLargeVolume, kStepPixels);
  report({"naive_step_us", microseconds_of([&] {
            for (const int view : {0, 1})
              naive.score(work.shots(work.camera(view).resized(kStepPixels, kStepPixels), 1)[0]);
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
#ifdef RAYFIT_HAS_CUDA
  if (auto* gpu = dynamic_cast<CudaDevice*>(&device)) measure_yardsticks(*gpu, large, report);
#endif
}

}  // namespace rayfit::bench
