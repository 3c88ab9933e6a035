#pragma once

#include <array>
#include <cmath>

#include "core/backend/host_device.h"

namespace rayfit {

enum class Metric { patch_gradient, gradient, orientation, ncc, mutual_information };

/// Every metric works on a grid of square patches. Patch (i, j) covers pixels from (4i + 1, 4j + 1), so an image of
/// n patches across has 4n + 2 pixels: Sobel needs one more on each side.
inline constexpr int kPatch = 4;
inline constexpr int kPatchPixels = kPatch * kPatch;
inline constexpr int kHistogramBins = 32;
inline constexpr int kHistogramUnit = 256;  ///< one pixel's weight; whole numbers add up alike in any order

RAYFIT_HOST_DEVICE int pixels_across(int patches) { return kPatch * patches + 2; }
RAYFIT_HOST_DEVICE int patches_across(int pixels) { return pixels < 2 ? 0 : (pixels - 2) / kPatch; }

/// An X-ray at one level, as the metrics read it. Planes hold `4 * columns` by `4 * rows` values.
struct TargetView {
  int columns = 0;  ///< in patches
  int rows = 0;
  const float* value = nullptr;  ///< attenuation, scaled to 0..1
  const float* gradient_x = nullptr;
  const float* gradient_y = nullptr;
  /// `1 / sqrt(energy + floor)` of the patch whose first pixel this is; 0 where it is masked or leaves the image.
  const float* patch_gain = nullptr;
  /// Optional DRR of the other objects, with the border: `4 * columns + 2` pixels across.
  const float* background = nullptr;
  float floor = 0.0F;  ///< the energy of a patch that holds only noise

  [[nodiscard]] RAYFIT_HOST_DEVICE int stride() const { return kPatch * columns; }
};

/// Whether the patch that holds this value of the planes takes part.
RAYFIT_HOST_DEVICE bool is_scored(const TargetView& target, int x, int y) {
  return target.patch_gain[(y - y % kPatch) * target.stride() + x - x % kPatch] != 0.0F;
}

/// How well one DRR fits one X-ray.
struct Score {
  float value = 0.0F;    ///< higher is better; a sum over patches or pixels for the local metrics
  float support = 0.0F;  ///< what `value` would be for a perfect fit; 0 for a blank DRR
  float spread = 0.0F;   ///< the variance of `value` if the fit were chance (patch gradient correlation only)
};

using Sums = std::array<float, 8>;

struct PatchGradients {
  std::array<float, kPatchPixels> x;
  std::array<float, kPatchPixels> y;
};

/// Sobel vectors, per pixel, of the patch whose border starts at `pixel(0, 0)`.
template <class Pixel>
RAYFIT_HOST_DEVICE PatchGradients sobel_patch(const Pixel& pixel) {
  std::array<std::array<float, kPatch + 2>, kPatch + 2> block{};
  for (int y = 0; y < kPatch + 2; ++y) {
    for (int x = 0; x < kPatch + 2; ++x) block[y][x] = pixel(x, y);
  }
  PatchGradients gradients{};
  for (int y = 0; y < kPatch; ++y) {
    const auto& above = block[y];
    const auto& here = block[y + 1];
    const auto& below = block[y + 2];
    for (int x = 0; x < kPatch; ++x) {
      gradients.x[y * kPatch + x] =
          0.125F * ((above[x + 2] - above[x]) + 2.0F * (here[x + 2] - here[x]) + (below[x + 2] - below[x]));
      gradients.y[y * kPatch + x] =
          0.125F * ((below[x] - above[x]) + 2.0F * (below[x + 1] - above[x + 1]) + (below[x + 2] - above[x + 2]));
    }
  }
  return gradients;
}

/// Removes the patch's mean vector and returns the energy that is left.
RAYFIT_HOST_DEVICE float remove_mean(PatchGradients& gradients) {
  float mean_x = 0.0F;
  float mean_y = 0.0F;
  for (int i = 0; i < kPatchPixels; ++i) {
    mean_x += gradients.x[i] / kPatchPixels;
    mean_y += gradients.y[i] / kPatchPixels;
  }
  float energy = 0.0F;
  for (int i = 0; i < kPatchPixels; ++i) {
    gradients.x[i] -= mean_x;
    gradients.y[i] -= mean_y;
    energy += gradients.x[i] * gradients.x[i] + gradients.y[i] * gradients.y[i];
  }
  return energy;
}

/// One patch's part of the patch gradient correlation, from the DRR's energy and its product with the X-ray.
RAYFIT_HOST_DEVICE Score patch_score(float product, float energy, float floor, float gain, float target_floor) {
  if (gain == 0.0F) return {};
  const float inverse = 1.0F / (energy + floor);
  const float value = product * fabsf(product) * gain * gain * inverse;
  return {value, energy * inverse * (1.0F - target_floor * gain * gain), value * value};
}

/// Adds patch (column, row) of the target to a metric's sums. `pixel(x, y)` is the DRR from that patch's border on,
/// and `floor` the energy below which a patch of it is as good as empty. Local metrics add up times `sign`.
template <Metric kMetric, class Pixel>
RAYFIT_HOST_DEVICE void add_patch(const Pixel& pixel, const TargetView& target, int column, int row, float floor,
                                  float sign, Sums& sums) {
  const int first = kPatch * (row * target.stride() + column);
  const float gain = target.patch_gain[first];
  if (gain == 0.0F) return;
  PatchGradients drr{};
  if constexpr (kMetric != Metric::ncc) drr = sobel_patch(pixel);
  [[maybe_unused]] float energy = 0.0F;
  [[maybe_unused]] float product = 0.0F;
  if constexpr (kMetric == Metric::patch_gradient) energy = remove_mean(drr);

  for (int i = 0; i < kPatchPixels; ++i) {
    const int at = first + (i / kPatch) * target.stride() + i % kPatch;
    if constexpr (kMetric == Metric::ncc) {
      const float d = pixel(i % kPatch + 1, i / kPatch + 1);
      const float t = target.value[at] - 0.5F;
      sums = {sums[0] + 1.0F, sums[1] + d * t, sums[2] + d * d, sums[3] + t * t, sums[4] + d, sums[5] + t};
    } else {
      const float tx = target.gradient_x[at];
      const float ty = target.gradient_y[at];
      const float dot = drr.x[i] * tx + drr.y[i] * ty;
      [[maybe_unused]] const float dd = drr.x[i] * drr.x[i] + drr.y[i] * drr.y[i];
      [[maybe_unused]] const float tt = tx * tx + ty * ty;
      if constexpr (kMetric == Metric::patch_gradient) {
        product += dot;
      } else if constexpr (kMetric == Metric::gradient) {
        sums = {sums[0] + 1.0F,     sums[1] + dot, sums[2] + dd,       sums[3] + tt,
                sums[4] + drr.x[i], sums[5] + tx,  sums[6] + drr.y[i], sums[7] + ty};
      } else {
        const float inverse = sign / ((dd + floor / kPatchPixels) * (tt + target.floor / kPatchPixels));
        sums[0] += dot * fabsf(dot) * inverse / kPatchPixels;
        sums[1] += dd * tt * inverse / kPatchPixels;
      }
    }
  }
  if constexpr (kMetric == Metric::patch_gradient) {
    const Score score = patch_score(product, energy, floor, gain, target.floor);
    sums[0] += sign * score.value;
    sums[1] += sign * score.support;
    sums[2] += sign * score.spread;
  }
}

RAYFIT_HOST_DEVICE constexpr bool is_local(Metric metric) {
  return metric == Metric::patch_gradient || metric == Metric::orientation;
}

/// The DRR of a shot's window, with the target's background added.
struct WindowPixels {
  const float* drr;
  int width;
  const float* background;  ///< at the window's first pixel, or null
  int background_width;

  RAYFIT_HOST_DEVICE WindowPixels(const float* window, int window_width, const TargetView& target, int left, int top)
      : drr(window),
        width(window_width),
        background(target.background == nullptr ? nullptr
                                                : target.background + top * pixels_across(target.columns) + left),
        background_width(pixels_across(target.columns)) {}

  [[nodiscard]] RAYFIT_HOST_DEVICE float behind(int x, int y) const { return background[y * background_width + x]; }
  RAYFIT_HOST_DEVICE float operator()(int x, int y) const {
    return drr[y * width + x] + (background == nullptr ? 0.0F : behind(x, y));
  }
};

/// Adds patch (i, j) of a window that starts at pixel (left, top). Under a local metric an object earns only what
/// it adds to the background, so it gains nothing from a bone that another object explains already.
template <Metric kMetric>
RAYFIT_HOST_DEVICE void add_window_patch(const WindowPixels& pixels, const TargetView& target, int left, int top, int i,
                                         int j, float floor, Sums& sums) {
  const int column = left / kPatch + i;
  const int row = top / kPatch + j;
  const auto whole = [&](int x, int y) { return pixels(kPatch * i + x, kPatch * j + y); };
  if constexpr (is_local(kMetric)) {
    if (pixels.background != nullptr) {
      const auto behind = [&](int x, int y) { return pixels.behind(kPatch * i + x, kPatch * j + y); };
      const auto alone = [&](int x, int y) { return pixels.drr[(kPatch * j + y) * pixels.width + kPatch * i + x]; };
      bool is_drawn = false;
      bool has_behind = false;
      for (int y = 0; y < kPatch + 2; ++y) {
        for (int x = 0; x < kPatch + 2; ++x) {
          is_drawn |= alone(x, y) != 0.0F;
          has_behind |= behind(x, y) != 0.0F;
        }
      }
      if (!is_drawn) return;
      if (!has_behind) return add_patch<kMetric>(alone, target, column, row, floor, 1.0F, sums);
      Sums gained{};
      Sums own{};
      add_patch<kMetric>(whole, target, column, row, floor, 1.0F, gained);
      add_patch<kMetric>(behind, target, column, row, floor, -1.0F, gained);
      add_patch<kMetric>(alone, target, column, row, floor, 1.0F, own);
      sums[0] += gained[0];
      sums[1] += own[1];
      sums[2] += gained[0] * gained[0];
      return;
    }
  }
  add_patch<kMetric>(whole, target, column, row, floor, 1.0F, sums);
}

RAYFIT_HOST_DEVICE Score finish_score(Metric metric, const Sums& sums) {
  if (is_local(metric)) return {sums[0], sums[1], sums[2]};
  if (sums[0] == 0.0F) return {};
  const float product = sums[1] - (sums[4] * sums[5] + sums[6] * sums[7]) / sums[0];
  const float drr_energy = sums[2] - (sums[4] * sums[4] + sums[6] * sums[6]) / sums[0];
  const float target_energy = sums[3] - (sums[5] * sums[5] + sums[7] * sums[7]) / sums[0];
  if (drr_energy <= 1e-6F * sums[2] || target_energy <= 1e-6F * sums[3]) return {};
  return {product / (sqrtf(drr_energy) * sqrtf(target_energy)), 1.0F, 0.0F};
}

/// Adds a pixel to a joint histogram through `add(bin, weight)`. The DRR's value, from 0 to 1, is shared between
/// two bins, which keeps the metric continuous in the pose.
template <class Add>
RAYFIT_HOST_DEVICE void add_to_histogram(float drr, float target, const Add& add) {
  const int row = static_cast<int>(fminf(fmaxf(target, 0.0F) * kHistogramBins, kHistogramBins - 1.0F));
  const float place = fminf(fmaxf(drr, 0.0F), 0.9999F) * (kHistogramBins - 1);
  const int bin = static_cast<int>(place);
  const int upper = static_cast<int>(rintf((place - static_cast<float>(bin)) * kHistogramUnit));
  add(row * kHistogramBins + bin, kHistogramUnit - upper);
  add(row * kHistogramBins + bin + 1, upper);
}

/// The part of a histogram's row and column `line` in: the count, and the sum of n log n over the joint histogram
/// less those over its two margins.
RAYFIT_HOST_DEVICE std::array<double, 2> histogram_line(const int* histogram, int line) {
  const auto n_log_n = [](double n) { return n > 0.0 ? n * log(n) : 0.0; };
  double row_total = 0.0;
  double column_total = 0.0;
  double joint = 0.0;
  for (int i = 0; i < kHistogramBins; ++i) {
    row_total += histogram[line * kHistogramBins + i];
    column_total += histogram[i * kHistogramBins + line];
    joint += n_log_n(histogram[line * kHistogramBins + i]);
  }
  return {row_total, joint - n_log_n(row_total) - n_log_n(column_total)};
}

/// Mutual information in nats, from the sums of `histogram_line` over all lines.
RAYFIT_HOST_DEVICE Score mutual_information(double count, double n_log_n) {
  if (count <= 0.0) return {};
  return {static_cast<float>(n_log_n / count + log(count)), 1.0F, 0.0F};
}

}  // namespace rayfit
