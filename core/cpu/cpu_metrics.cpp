#include "core/cpu/cpu_metrics.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "core/backend/mutual_information.h"
#include "core/base/parallel.h"
#include "core/cpu/kernels.h"

namespace rayfit::cpu {
namespace {

/// Calls `add(begin, end, sums)` for bands of the window's patches, and adds up their sums in a fixed order.
template <std::size_t kCount, class Add>
std::array<float, kCount> sum_over_bands(const CastWindow& window, bool in_parallel, const Add& add) {
  constexpr int kBandPatches = 256;
  const int count = (window.patches() + kBandPatches - 1) / kBandPatches;
  std::vector<std::array<float, kCount>> bands(count);
  parallel_for(count, in_parallel ? 1 : count, [&](int band) {
    add(band * kBandPatches, std::min(window.patches(), (band + 1) * kBandPatches), bands[band]);
  });
  std::array<float, kCount> total{};
  for (const std::array<float, kCount>& band : bands) std::ranges::transform(total, band, total.begin(), std::plus{});
  return total;
}

ScoreGradient two_pass_metric(const CastWindow& window, Metric metric, bool in_parallel, bool with_gradient) {
  const MetricSums sums = sum_over_bands<8>(window, in_parallel, [&](int begin, int end, MetricSums& own) {
    for (int i = begin; i < end; ++i) add_patch_sums(metric, window, {window, i}, own);
  });
  if (!with_gradient) return {score_of(metric, sums)};
  return {score_of(metric, sums), sum_over_bands<kRayMotions>(window, in_parallel, [&](int begin, int end, auto& own) {
            for (int i = begin; i < end; ++i) add_patch_gradient(metric, window, {window, i}, sums, own);
          })};
}

ScoreGradient mutual_information(const CastWindow& window, bool with_gradient) {
  float highest = 0;
  for (int i = 0; i < window.patches(); ++i)
    for_each_pixel({window, i}, [&](int, int, float drr, float) { highest = std::max(highest, drr); });
  if (highest <= 0) return {};
  std::array<int, std::size_t{kHistogramBins} * kHistogramBins> bins{};
  for (int i = 0; i < window.patches(); ++i) {
    for_each_pixel({window, i}, [&](int, int, float drr, float target) {
      const HistogramPlace place(drr / highest, target);
      bins[place.bin] += kHistogramUnit - place.next_weight;
      bins[place.bin + 1] += place.next_weight;
    });
  }
  std::array<HistogramLine, kHistogramBins> lines{};
  for (int i = 0; i < kHistogramBins; ++i) lines[i] = {bins.data(), i};
  const JointHistogram histogram(bins.data(), lines.data(), highest);
  HistogramGradient gradient;
  for (int i = 0; with_gradient && i < window.patches(); ++i) gradient.add(window, {window, i}, histogram, highest);
  return {histogram.score(), gradient.total()};
}

}  // namespace

void compare_window(const CastWindow& window, Metric metric, bool in_parallel, std::span<float> result) {
  if (metric == Metric::patch_gradient) {
    const auto sums = sum_over_bands<kFloatsIn<ScoreHessian>>(window, in_parallel, [&](int begin, int end, auto& own) {
      correlate_patches(window, begin, end, std::span(own).first(result.size()));
    });
    std::copy_n(sums.begin(), result.size(), result.begin());
    return;
  }
  const bool with_gradient = result.size() > kFirstGradient;
  const auto floats = std::bit_cast<std::array<float, kFloatsIn<ScoreGradient>>>(
      metric == Metric::mutual_information ? mutual_information(window, with_gradient)
                                           : two_pass_metric(window, metric, in_parallel, with_gradient));
  std::copy_n(floats.begin(), result.size(), result.begin());
}

}  // namespace rayfit::cpu
