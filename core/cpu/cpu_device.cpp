#include "core/cpu/cpu_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

#include "core/base/parallel.h"
#include "core/cpu/cpu_cast.h"
#include "core/cpu/cpu_metrics.h"
#include "core/cpu/cpu_target.h"
#include "core/cpu/cpu_volume.h"
#include "core/cpu/kernels.h"

namespace rayfit {
namespace cpu {
namespace {

struct CpuImage final : DeviceImage {
  explicit CpuImage(std::shared_ptr<const Image> shared) : image(std::move(shared)) {}
  std::shared_ptr<const Image> image;
};

struct CpuTarget final : DeviceTarget {
  explicit CpuTarget(TargetPlanes made) : planes(std::move(made)) {
    for (Image* plane : {&planes.gradient_x, &planes.gradient_y, &planes.patch_gain})
      plane->pixels.resize(plane->pixels.size() + kSlack);
  }
  TargetPlanes planes;
};

const Image* image_of(const DeviceImage* image) {
  return image == nullptr ? nullptr : static_cast<const CpuImage*>(image)->image.get();
}

void cast_pass(const RenderPass& pass, int plane_count, bool in_parallel, float* planes) {
  const Image* nodes = image_of(pass.deformation.nodes.get());
  cast(pass, plane_count, in_parallel, planes,
       {nodes == nullptr ? nullptr : nodes->pixels.data(), pass.deformation.size});
}

/// Casts each task and gives `compare(window, in_parallel)` of it. Many tasks are shared out whole, a few in pieces.
template <class Result, class Compare>
std::vector<Result> for_each_task(const Batch& batch, int plane_count, const Compare& compare) {
  const int count = static_cast<int>(batch.tasks.size());
  const bool in_parallel = count < 4 * worker_thread_count();
  std::vector<Result> results(count);
  parallel_for(count, 1, [&](int i) {
    const Shot& shot = batch.tasks[i].shot;
    const Comparison& comparison = batch.comparisons[batch.tasks[i].comparison];
    const auto planes = std::make_unique_for_overwrite<float[]>(voxel_count({shot.width, shot.height, plane_count}));
    cast_pass({comparison.volume, shot, false, comparison.opacity, comparison.deformation}, plane_count, in_parallel,
              planes.get());
    const Image* background = image_of(comparison.background);
    results[i] = compare({shot, marching_size(comparison.volume->size(), shot.axis), planes.get(),
                          static_cast<const CpuTarget*>(comparison.target)->planes.view(),
                          background == nullptr ? nullptr : background->pixels.data(), comparison.floor},
                         in_parallel);
  });
  return results;
}

/// The cores that would do the work are those that would wait for it, so it is done when its result is asked for.
template <class Work>
auto on_demand(Work work) {
  return std::async(std::launch::deferred, std::move(work));
}

template <class Result>
Ticket<std::vector<Result>> compare(Batch batch, Metric metric) {
  return on_demand([batch = std::move(batch), metric] {
    return for_each_task<Result>(batch, std::is_same_v<Result, Score> ? 1 : kRayPlanes,
                                 [&](const CastWindow& window, bool in_parallel) {
                                   std::array<float, kFloatsIn<Result>> floats{};
                                   compare_window(window, metric, in_parallel, floats);
                                   return std::bit_cast<Result>(floats);
                                 });
  });
}

class CpuDevice final : public Device {
 public:
  CpuDevice() { start_worker_threads(); }

  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] std::string description() const override {
    return fmt::format("CPU, {} threads, {}", worker_thread_count(), instruction_set());
  }
  [[nodiscard]] DeviceLimits limits() const override {
    return {.voxels = std::numeric_limits<std::size_t>::max(),
            .longest_side = 30000,  // offsets within a plane are 32-bit byte counts
            .tasks_per_batch = 128 * worker_thread_count(),
            .scanned_patches = 4e10};
  }

  std::vector<std::unique_ptr<DeviceVolume>> upload(const VolumeUpload& upload,
                                                    std::span<const TissueRule> tissues) override {
    std::vector<std::unique_ptr<DeviceVolume>> volumes;
    for (const TissueRule& tissue : tissues) volumes.push_back(std::make_unique<CpuVolume>(upload, tissue));
    return volumes;
  }
  std::unique_ptr<DeviceVolume> shrink(const DeviceVolume& volume, const Size3& size) override {
    return std::make_unique<CpuVolume>(static_cast<const CpuVolume&>(volume), size);
  }
  std::unique_ptr<DeviceImage> upload(std::shared_ptr<const Image> image) override {
    return std::make_unique<CpuImage>(std::move(image));
  }
  Image download(const DeviceImage& image) override { return *image_of(&image); }
  TargetPlanes download(const DeviceTarget& target) override {
    TargetPlanes planes = static_cast<const CpuTarget&>(target).planes;
    for (Image* plane : {&planes.gradient_x, &planes.gradient_y, &planes.patch_gain})
      plane->pixels.resize(plane->pixels.size() - kSlack);
    return planes;
  }

  Ticket<std::vector<std::unique_ptr<DeviceTarget>>> make_targets(std::vector<TargetRecipe> recipes) override {
    return on_demand([recipes = std::move(recipes)] {
      std::vector<std::vector<TargetPlanes>> made(recipes.size());
      parallel_for(static_cast<int>(recipes.size()), 1, [&](int i) {
        made[i] = make_target_planes(recipes[i], *image_of(recipes[i].xray), image_of(recipes[i].mask));
      });
      std::vector<std::unique_ptr<DeviceTarget>> targets;
      for (std::vector<TargetPlanes>& levels : made) {
        for (TargetPlanes& planes : levels) targets.push_back(std::make_unique<CpuTarget>(std::move(planes)));
      }
      return targets;
    });
  }

  Ticket<std::unique_ptr<DeviceImage>> draw(std::vector<RenderPass> passes, const DeviceImage* taken_from) override {
    return on_demand([passes = std::move(passes), taken_from]() -> std::unique_ptr<DeviceImage> {
      auto sum = std::make_shared<Image>(passes[0].shot.width, passes[0].shot.height);
      cast_pass(passes[0], 1, true, sum->pixels.data());
      std::vector<float> term(passes.size() > 1 ? sum->pixels.size() : 0);
      for (const RenderPass& pass : std::span(passes).subspan(1)) {
        cast_pass(pass, 1, true, term.data());
        std::ranges::transform(sum->pixels, term, sum->pixels.begin(), std::plus{});
      }
      if (taken_from != nullptr)
        std::ranges::transform(image_of(taken_from)->pixels, sum->pixels, sum->pixels.begin(), std::minus{});
      return std::make_unique<CpuImage>(std::move(sum));
    });
  }

  Ticket<std::vector<Score>> scores(Batch batch, Metric metric) override {
    return compare<Score>(std::move(batch), metric);
  }
  Ticket<std::vector<ScoreGradient>> gradients(Batch batch, Metric metric) override {
    return compare<ScoreGradient>(std::move(batch), metric);
  }
  Ticket<std::vector<ScoreHessian>> hessians(Batch batch) override {
    return compare<ScoreHessian>(std::move(batch), Metric::patch_gradient);
  }

  Ticket<std::vector<BestShift>> scan(Scan scan) override {
    return on_demand([scan = std::move(scan)] {
      return for_each_task<BestShift>(scan.stencils, 1, [&](const CastWindow& window, bool) {
        return slide_stencil(window, scan.shifts, scan.either_sign);
      });
    });
  }
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Device> make_cpu_device() { return std::make_unique<cpu::CpuDevice>(); }

}  // namespace rayfit
