#pragma once

#include "core/backend/metrics.h"

// Mutual information, from a joint histogram with a row for each grey of the X-ray and a column for each of the DRR.
// It takes three passes over a window's patches: for the DRR's highest value, the histogram and the gradient.
namespace rayfit {

inline constexpr int kHistogramBins = 32;
inline constexpr int kHistogramUnit = 256;  ///< one pixel's weight; whole numbers add up alike in any order

/// Where a pixel counts. It is shared between two bins, which keeps the metric continuous in the pose.
struct HistogramPlace {
  RAYFIT_HOST_DEVICE HistogramPlace(float drr_share, float target) {
    const int row = static_cast<int>(fminf(fmaxf(target, 0.0F) * kHistogramBins, kHistogramBins - 1.0F));
    const float place = fminf(fmaxf(drr_share, 0.0F), 0.9999F) * (kHistogramBins - 1);
    column = static_cast<int>(place);
    bin = row * kHistogramBins + column;
    next_weight = static_cast<int>(rintf((place - static_cast<float>(column)) * kHistogramUnit));
  }

  int column;
  int bin;
  int next_weight;  ///< of the bin after it
};

/// Calls `visit(x, y, drr, target)` for each pixel of a patch that takes part.
template <class Visit>
RAYFIT_HOST_DEVICE void for_each_pixel(const WindowPatch& patch, const Visit& visit) {
  if (patch.gain() == 0.0F) return;
  const Block<float> drr = whole_block(patch);
  RAYFIT_KEEP_ROLLED
  for (int y = 1; y <= kPatch; ++y) {
    for (int x = 1; x <= kPatch; ++x) visit(x, y, drr[y][x], patch.target_value(x, y));
  }
}

/// What one row and one column of the histogram add.
struct HistogramLine {
  HistogramLine() = default;
  RAYFIT_HOST_DEVICE HistogramLine(const int* histogram, int line) : row_total(0), column_total(0), n_log_n(0) {
    for (int i = 0; i < kHistogramBins; ++i) {
      row_total += histogram[line * kHistogramBins + i];
      column_total += histogram[i * kHistogramBins + line];
      n_log_n += times_log(histogram[line * kHistogramBins + i]);
    }
    n_log_n -= times_log(row_total) + times_log(column_total);
  }

  static RAYFIT_HOST_DEVICE double times_log(double n) { return n > 0.0 ? n * log(n) : 0.0; }

  double row_total;
  double column_total;
  double n_log_n;  ///< over the row's bins, less those of the two totals
};

/// A filled histogram.
class JointHistogram {
 public:
  RAYFIT_HOST_DEVICE JointHistogram(const int* bins, const HistogramLine* lines, float highest)
      : bins_(bins), lines_(lines), highest_(highest) {
    for (int i = 0; i < kHistogramBins; ++i) {
      total_ += lines[i].row_total;
      n_log_n_ += lines[i].n_log_n;
    }
  }

  /// In nats.
  [[nodiscard]] RAYFIT_HOST_DEVICE Score score() const {
    if (total_ <= 0.0) return {};
    return {static_cast<float>(n_log_n_ / total_ + log(total_)), 1.0F, 0.0F};
  }

  /// The score's derivative by a pixel, while the highest value stays as it is.
  [[nodiscard]] RAYFIT_HOST_DEVICE float by_pixel(float drr, float target) const {
    if (drr >= highest_) return 0.0F;
    const HistogramPlace place(drr / highest_, target);
    const auto share_of_column = [&](int next) {
      return (static_cast<float>(bins_[place.bin + next]) + 0.5F) /
             (static_cast<float>(lines_[place.column + next].column_total) + 0.5F);
    };
    return logf(share_of_column(1) / share_of_column(0)) * (kHistogramUnit * (kHistogramBins - 1)) /
           (highest_ * static_cast<float>(total_));
  }

 private:
  const int* bins_;
  const HistogramLine* lines_;
  float highest_;
  double total_ = 0;
  double n_log_n_ = 0;
};

/// The gradient's sums. The highest pixel scales all others, so it carries the sum of their derivatives.
struct HistogramGradient {
  std::array<float, kRayMotions> direct{};
  std::array<float, kRayMotions> of_highest{};  ///< summed over the pixels that are highest
  float highest_pixels = 0;
  float by_highest = 0;

  RAYFIT_HOST_DEVICE void add(const CastWindow& window, const WindowPatch& patch, const JointHistogram& histogram,
                              float highest) {
    for_each_pixel(patch, [&](int x, int y, float drr, float target) {
      const RayPlace<float> place(window.shot, window.size, patch.left() + static_cast<float>(x),
                                  patch.top() + static_cast<float>(y));
      std::array<float, kRayPlanes> planes{};
      for (int plane = 0; plane < kRayPlanes; ++plane) planes[plane] = patch.at(plane, x, y);
      const float by_pixel = histogram.by_pixel(drr, target);
      by_highest -= by_pixel * drr / highest;
      highest_pixels += drr == highest ? 1.0F : 0.0F;
      add_pixel_gradient(window.shot, place, planes, drr == highest ? 1.0F : by_pixel,
                         drr == highest ? of_highest : direct);
    });
  }

  [[nodiscard]] RAYFIT_HOST_DEVICE std::array<float, kRayMotions> total() const {
    std::array<float, kRayMotions> gradient = direct;
    for (int i = 0; i < kRayMotions; ++i) gradient[i] += by_highest * of_highest[i] / fmaxf(highest_pixels, 1.0F);
    return gradient;
  }
};

}  // namespace rayfit
