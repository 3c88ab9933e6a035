#include "core/cpu/cpu_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/base/parallel.h"
#include "core/cpu/cpu_volume.h"
#include "core/cpu/kernels.h"

namespace rayfit {
namespace cpu {
namespace {

/// An image with the slack that the kernels need around it.
class PaddedImage {
 public:
  float* resize(std::size_t count) {
    floats_.resize(count + 2 * std::size_t{kSlack});
    return floats_.data() + kSlack;
  }
  const float* assign(const float* values, std::size_t count) {
    if (values == nullptr) return nullptr;
    float* copy = resize(count);
    std::copy_n(values, count, copy);
    return copy;
  }

 private:
  std::vector<float> floats_;
};

class CpuTarget final : public DeviceTarget {
 public:
  explicit CpuTarget(const TargetView& target) : view_(target) {
    const std::size_t count = std::size_t{kPatchPixels} * target.columns * target.rows;
    view_.value = planes_[0].assign(target.value, count);
    view_.gradient_x = planes_[1].assign(target.gradient_x, count);
    view_.gradient_y = planes_[2].assign(target.gradient_y, count);
    view_.patch_gain = planes_[3].assign(target.patch_gain, count);
    view_.background = planes_[4].assign(
        target.background, static_cast<std::size_t>(pixels_across(target.columns)) * pixels_across(target.rows));
  }
  [[nodiscard]] const TargetView& view() const { return view_; }

 private:
  TargetView view_;
  std::array<PaddedImage, 5> planes_;
};

/// Whether every ray of the shot meets the planes from outside, as the vectorised ray caster assumes.
bool enters_from_outside(const Shot& shot, int planes) {
  const bool before = shot.source[2] < -0.5F;
  if (!before && shot.source[2] < static_cast<float>(planes) - 0.5F) return false;
  for (const int y : {0, shot.height - 1}) {
    for (const int x : {0, shot.width - 1}) {
      const float along =
          shot.corner[2] + static_cast<float>(x) * shot.per_column[2] + static_cast<float>(y) * shot.per_row[2];
      if (before ? along <= 0 : along >= 0) return false;
    }
  }
  return true;
}

/// `grain` tiles or rows stay on one thread. It changes no result, so a pose scores alike in any batch.
void cast(const RenderPass& pass, int grain, float* window) {
  const Shot& shot = pass.shot;
  const PlaneStack stack = static_cast<const CpuVolume*>(pass.volume)->planes(shot.axis);
  if (pass.main_axis_only || !enters_from_outside(shot, stack.size[2])) {
    parallel_for(shot.height, grain, [&](int y) {
      for (int x = 0; x < shot.width; ++x) {
        const Ray ray = make_ray(shot, stack.size, static_cast<float>(x), static_cast<float>(y), pass.main_axis_only);
        window[static_cast<std::size_t>(y) * shot.width + x] = integrate(ray, stack);
      }
    });
    return;
  }
  const int across = (shot.width + kTileWidth - 1) / kTileWidth;
  const int down = (shot.height + kTileHeight - 1) / kTileHeight;
  parallel_for(across * down, grain, [&](int index) {
    const int x = index % across * shot.width / across;
    const int y = index / across * shot.height / down;
    const Tile tile{x, y, (index % across + 1) * shot.width / across - x,
                    (index / across + 1) * shot.height / down - y};
    cast_tile(stack, shot, tile, window);
  });
}

template <Metric kMetric>
Sums sum_patches(const WindowPixels& pixels, const Shot& shot, const TargetView& target, float floor, int begin,
                 int end) {
  Sums sums{};
  for (int j = begin; j < end; ++j) {
    for (int i = 0; i < patches_across(shot.width); ++i) {
      add_window_patch<kMetric>(pixels, target, shot.left, shot.top, i, j, floor, sums);
    }
  }
  return sums;
}

Score score_histogram(const WindowPixels& pixels, const Shot& shot, const TargetView& target) {
  const auto for_each_pixel = [&](const auto& visit) {
    for (int y = 0; y < shot.height - 2; ++y) {
      for (int x = 0; x < shot.width - 2; ++x) {
        if (is_scored(target, shot.left + x, shot.top + y)) {
          visit(pixels(x + 1, y + 1), target.value[(shot.top + y) * target.stride() + shot.left + x]);
        }
      }
    }
  };
  float highest = 0.0F;
  for_each_pixel([&](float drr, float) { highest = std::max(highest, drr); });
  if (highest <= 0.0F) return {};
  std::array<int, std::size_t{kHistogramBins} * kHistogramBins> histogram{};
  for_each_pixel([&](float drr, float value) {
    add_to_histogram(drr / highest, value, [&](int bin, int weight) { histogram[bin] += weight; });
  });
  double count = 0;
  double n_log_n = 0;
  for (int line = 0; line < kHistogramBins; ++line) {
    const auto part = histogram_line(histogram.data(), line);
    count += part[0];
    n_log_n += part[1];
  }
  return mutual_information(count, n_log_n);
}

Score score_window(const float* window, const Shot& shot, const TargetView& target, Metric metric, float floor,
                   int grain) {
  const WindowPixels pixels(window, shot.width, target, shot.left, shot.top);
  if (metric == Metric::mutual_information) return score_histogram(pixels, shot, target);
  const auto sum_rows = [&](int begin, int end) {
    switch (metric) {
      case Metric::gradient:
        return sum_patches<Metric::gradient>(pixels, shot, target, floor, begin, end);
      case Metric::orientation:
        return sum_patches<Metric::orientation>(pixels, shot, target, floor, begin, end);
      case Metric::ncc:
        return sum_patches<Metric::ncc>(pixels, shot, target, floor, begin, end);
      default:
        return target.background == nullptr
                   ? correlate_patches(window, shot, target, floor, begin, end)
                   : sum_patches<Metric::patch_gradient>(pixels, shot, target, floor, begin, end);
    }
  };
  constexpr int kBandRows = 8;
  const int rows = patches_across(shot.height);
  const int bands = (rows + kBandRows - 1) / kBandRows;
  std::array<Sums, kMaxTargetPixels / kPatch / kBandRows + 1> band_sums{};
  parallel_for(bands, 2 * grain,
               [&](int band) { band_sums[band] = sum_rows(band * kBandRows, std::min(rows, (band + 1) * kBandRows)); });
  Sums total{};
  for (int band = 0; band < bands; ++band) {
    for (std::size_t k = 0; k < total.size(); ++k) total[k] += band_sums[band][k];
  }
  return finish_score(metric, total);
}

/// Renders each shot and calls `use(index, window, grain)`. Many shots are shared out whole, a few in pieces.
template <class Use>
void for_each_drr(const Comparison& comparison, const Use& use) {
  const int count = static_cast<int>(comparison.shots.size());
  const int grain = count >= 4 * worker_thread_count() ? kMaxTargetPixels * 2 : 1;
  parallel_ranges(count, 1, [&](int begin, int end) {
    PaddedImage image;
    for (int i = begin; i < end; ++i) {
      const Shot& shot = comparison.shots[i];
      float* window = image.resize(static_cast<std::size_t>(shot.width) * shot.height);
      cast({comparison.volume, shot, false}, grain, window);
      use(i, window, grain);
    }
  });
}

class CpuDevice final : public Device {
 public:
  CpuDevice() { start_worker_threads(); }

  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] std::string description() const override {
    return fmt::format("CPU, {} threads, {}", worker_thread_count(), instruction_set());
  }
  [[nodiscard]] bool fits(const Size3& size) const override {
    constexpr int kLongestSide = 30000;  // offsets within a plane are 32-bit byte counts
    return std::ranges::max(size) <= kLongestSide;
  }

  std::unique_ptr<DeviceVolume> upload(const VolumeUpload& upload) override {
    return std::make_unique<CpuVolume>(upload);
  }
  std::unique_ptr<DeviceVolume> shrink(const DeviceVolume& volume, const Size3& size) override {
    return std::make_unique<CpuVolume>(static_cast<const CpuVolume&>(volume), size);
  }
  std::unique_ptr<DeviceTarget> upload(const TargetView& target) override {
    return std::make_unique<CpuTarget>(target);
  }

  void score(const Comparison& comparison, Metric metric, std::span<Score> scores) override {
    const TargetView& target = static_cast<const CpuTarget*>(comparison.target)->view();
    for_each_drr(comparison, [&](int i, const float* window, int grain) {
      scores[i] = score_window(window, comparison.shots[i], target, metric, comparison.floor, grain);
    });
  }

  void scan(const Comparison& comparison, std::span<const ShiftRange> ranges, bool either_sign,
            std::span<BestShift> best) override {
    const TargetView& target = static_cast<const CpuTarget*>(comparison.target)->view();
    for_each_drr(comparison, [&](int i, const float* window, int) {
      best[i] = slide_stencil(window, comparison.shots[i], target, comparison.floor, ranges[i], either_sign);
    });
  }

  void render(std::span<const RenderPass> passes, std::span<float> pixels) override {
    cast(passes.front(), 1, pixels.data());
    std::vector<float> term(passes.size() > 1 ? pixels.size() : 0);
    for (const RenderPass& pass : passes.subspan(1)) {
      cast(pass, 1, term.data());
      for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] += term[i];
    }
  }

  void finish() override {}
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Device> make_cpu_device() { return std::make_unique<cpu::CpuDevice>(); }

}  // namespace rayfit
