#include "core/base/filters.h"

#include <algorithm>
#include <cmath>

#include "core/base/gaussian.h"
#include "core/base/parallel.h"
#include "core/base/statistics.h"

namespace rayfit {
namespace {

/// For each new sample of one axis, `count` weights for the old samples from `first` on.
struct Taps {
  Taps(int from, int to, double sigma) : first(to) {
    const GaussianTaps gaussian(from, to, static_cast<float>(sigma));
    count = std::min(from, 2 * gaussian.reach + 1);
    weights.resize(static_cast<std::size_t>(to) * count);
    for (int i = 0; i < to; ++i) {
      const int nearest = gaussian.nearest(i);
      first[i] = std::clamp(nearest - gaussian.reach, 0, from - count);
      float* own = &weights[static_cast<std::size_t>(i) * count];
      float total = 0;
      for (int k = nearest - gaussian.reach; k <= nearest + gaussian.reach; ++k) {
        const float weight = gaussian.weight(i, k);
        own[std::clamp(k, 0, from - 1) - first[i]] += weight;
        total += weight;
      }
      for (int k = 0; k < count; ++k) own[k] /= total;
    }
  }

  [[nodiscard]] const float* of(int i) const { return &weights[static_cast<std::size_t>(i) * count]; }

  int count = 0;
  std::vector<int> first;
  std::vector<float> weights;
};

}  // namespace

Image resample(const Image& image, int width, int height, double sigma) {
  const Taps across(image.width, width, sigma);
  const Taps down(image.height, height, sigma);
  Image result(width, height);
  parallel_ranges(height, std::max(1, 40000 / (image.width * down.count)), [&](int begin, int end) {
    std::vector<float> line(image.width);
    for (int y = begin; y < end; ++y) {
      std::ranges::fill(line, 0.0F);
      for (int k = 0; k < down.count; ++k) {
        const float* row = image.row(down.first[y] + k);
        const float weight = down.of(y)[k];
        for (std::size_t x = 0; x < line.size(); ++x) line[x] += weight * row[x];
      }
      for (int x = 0; x < width; ++x) {
        const float* weights = across.of(x);
        const float* values = &line[across.first[x]];
        float sum = 0;
        for (int k = 0; k < across.count; ++k) sum += weights[k] * values[k];
        result(x, y) = sum;
      }
    }
  });
  return result;
}

Image gradient_magnitude(const Image& image) {
  Image result(image.width, image.height);
  parallel_for(image.height - 2, 32, [&](int y) {
    const float* above = image.row(y);
    const float* here = image.row(y + 1);
    const float* below = image.row(y + 2);
    for (int x = 0; x + 2 < image.width; ++x) {
      const float across = above[x + 2] - above[x] + 2 * (here[x + 2] - here[x]) + below[x + 2] - below[x];
      const float down = below[x] - above[x] + 2 * (below[x + 1] - above[x + 1]) + below[x + 2] - above[x + 2];
      result(x + 1, y + 1) = std::sqrt(across * across + down * down) / 8;
    }
  });
  return result;
}

Image crop(const Image& image, int left, int top, int width, int height) {
  Image part(width, height);
  for (int y = 0; y < height; ++y) std::copy_n(image.row(top + y) + left, width, part.row(y));
  return part;
}

Image mirrored(const Image& image) {
  Image result = image;
  for (int y = 0; y < image.height; ++y) std::reverse(result.row(y), result.row(y) + image.width);
  return result;
}

float ValueRange::place(float value) const {
  return high > low ? std::clamp((value - low) / (high - low), 0.0F, 1.0F) : 0.0F;
}

std::vector<float> sample_pixels(const Image& image) {
  constexpr int kAcross = 64;
  const int column_step = std::max(1, image.width / kAcross);
  const int row_step = std::max(1, image.height / kAcross);
  std::vector<float> samples;
  for (int y = row_step / 2; y < image.height; y += row_step) {
    for (int x = column_step / 2; x < image.width; x += column_step) samples.push_back(image(x, y));
  }
  return samples;
}

ValueRange value_range(const Image& image, double tail) {
  const std::vector<float> samples = sample_pixels(image);
  const ValueRange range{quantile(samples, tail), quantile(samples, 1 - tail)};
  return range.high > range.low || image.empty() ? range : extremes_of(image);  // a small thing on an empty field
}

ValueRange extremes_of(const Image& image) {
  const auto [lowest, highest] = std::ranges::minmax(image.pixels);
  return {lowest, highest};
}

}  // namespace rayfit
