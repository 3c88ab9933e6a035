#include "core/image/undistortion.h"

#include <algorithm>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

/// Catmull and Rom's, for the pixels from one before `within` to two after.
Eigen::Vector4f cubic_weights(float within) {
  const float rest = 1 - within;
  return {-0.5F * within * rest * rest, 1 + within * within * (1.5F * within - 2.5F),
          1 + rest * rest * (1.5F * rest - 2.5F), -0.5F * rest * within * within};
}

}  // namespace

Undistortion::Undistortion(const Distortion& distortion)
    : sources_(distortion.width(), distortion.height(), Eigen::Vector2f::Zero()) {
  // A polynomial is slow to invert, and straight to a hundredth of a pixel over this many.
  const int step = distortion.is_table() ? 1 : 8;
  parallel_for(sources_.height, 8, [&](int y) {
    Vec2 left = distortion.stored({0, y});
    for (int x = 0; x < sources_.width; x += step) {
      const Vec2 right = distortion.stored({x + step, y});
      for (int i = 0; i < step && x + i < sources_.width; ++i)
        sources_(x + i, y) = (i == 0 ? left : Vec2(left + (right - left) * i / step)).cast<float>();
      left = right;
    }
  });
}

Image Undistortion::apply(const Image& stored) const {
  Image corrected(stored.width, stored.height);
  const Eigen::Vector2f last(stored.width - 1, stored.height - 1);
  parallel_for(stored.height, 8, [&](int y) {
    for (int x = 0; x < stored.width; ++x) {
      const Eigen::Vector2f at = sources_(x, y).allFinite() ? Eigen::Vector2f(sources_(x, y).cwiseMax(0).cwiseMin(last))
                                                            : Eigen::Vector2f(x, y);
      const Eigen::Vector2i cell = at.cast<int>();
      const Eigen::Vector4f across = cubic_weights(at.x() - static_cast<float>(cell.x()));
      const Eigen::Vector4f down = cubic_weights(at.y() - static_cast<float>(cell.y()));
      float sum = 0;
      float lowest = stored(cell.x(), cell.y());
      for (int j = 0; j < 4; ++j) {
        const float* row = stored.row(std::clamp(cell.y() + j - 1, 0, stored.height - 1));
        for (int i = 0; i < 4; ++i) {
          const float value = row[std::clamp(cell.x() + i - 1, 0, stored.width - 1)];
          sum += down[j] * across[i] * value;
          lowest = std::min(lowest, value);
        }
      }
      corrected(x, y) = std::max(sum, lowest);  // an undershoot beside metal would have no logarithm
    }
  });
  return corrected;
}

Image Undistortion::coverage(const Image* stored_mask) const {
  Image covered(sources_.width, sources_.height);
  std::ranges::transform(sources_.pixels, covered.pixels.begin(), [&](const Eigen::Vector2f& source) {
    const Eigen::Array2f at = source.array() + 0.5F;
    const bool is_inside = (at >= 0).all() && (at < Eigen::Array2f(sources_.width, sources_.height)).all();
    return !is_inside               ? 0
           : stored_mask == nullptr ? 1
                                    : (*stored_mask)(static_cast<int>(at.x()), static_cast<int>(at.y()));
  });
  return covered;
}

}  // namespace rayfit
