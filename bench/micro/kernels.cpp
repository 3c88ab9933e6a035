#include <benchmark/benchmark.h>

#include "bench/workload.h"
#include "core/devices/open_device.h"
#include "core/scene/settings.h"

namespace rayfit::bench {
namespace {

constexpr int kPoses = 512;

/// The GPU if there is one.
Device& device() {
  static const std::unique_ptr<Device> opened = open_device("auto").device;
  return *opened;
}

void ray_cast(benchmark::State& state) {
  const Size3 size{256, 256, 200};
  const Workload work(device(), size, 64);
  const Camera camera = bench_camera(size, static_cast<int>(state.range(0)), static_cast<double>(state.range(1)));
  const std::vector<RenderPass> passes =
      make_passes(camera, {Affine::Identity(), Mat3::Identity(), size}, work.volume());
  while (state.KeepRunning()) device().draw(passes).get();
}

void score(benchmark::State& state) {
  Workload work(device(), kSmallVolume, 64);
  const auto metric = static_cast<Metric>(state.range(0));
  state.SetLabel(name_of(metric));
  while (state.KeepRunningBatch(kPoses)) work.score(1, kPoses, metric);
}

void scan(benchmark::State& state) {
  Workload work(device(), kSmallVolume, 32);
  while (state.KeepRunningBatch(kPoses)) work.scan(kPoses);
}

BENCHMARK(ray_cast)->ArgsProduct({{128, 512}, {0, 45}})->ArgNames({"pixels", "degrees"})->UseRealTime();
BENCHMARK(score)->DenseRange(0, Names<Metric>::values.size() - 1)->UseRealTime();
BENCHMARK(scan)->UseRealTime();

}  // namespace
}  // namespace rayfit::bench

BENCHMARK_MAIN();
