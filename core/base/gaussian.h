#pragma once

#include <cmath>

#include "core/base/host_device.h"

namespace rayfit {

/// The filter that takes `from` samples of one axis to `to` over the same length, with a blur of `sigma` new samples.
/// New sample i is the weighted mean of the old ones within `reach` of `nearest(i)`. The ends are repeated.
struct GaussianTaps {
  RAYFIT_HOST_DEVICE GaussianTaps(int from, int to, float sigma)
      : factor(static_cast<float>(from) / static_cast<float>(to)),
        // Below half an old pixel a sampled Gaussian no longer interpolates: it snaps to the nearest pixel.
        width(fmaxf(sigma * factor, from == to ? 1e-3F : 0.5F)),
        reach(static_cast<int>(ceilf(3 * width))) {}

  [[nodiscard]] RAYFIT_HOST_DEVICE float centre(int i) const { return (static_cast<float>(i) + 0.5F) * factor - 0.5F; }
  [[nodiscard]] RAYFIT_HOST_DEVICE int nearest(int i) const { return static_cast<int>(floorf(centre(i) + 0.5F)); }
  [[nodiscard]] RAYFIT_HOST_DEVICE float weight(int i, int old) const {
    const float distance = (static_cast<float>(old) - centre(i)) / width;
    return expf(-0.5F * distance * distance);
  }

  float factor;
  float width;
  int reach;
};

}  // namespace rayfit
