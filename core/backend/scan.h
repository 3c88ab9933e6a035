#pragma once

#include "core/backend/metric.h"

namespace rayfit {

/// A scan slides one DRR, the stencil, over the X-ray and scores every whole-pixel shift.
inline constexpr int kMaxStencilPatches = 16;  ///< across and down

/// Places to try for a stencil window's first pixel on the target.
struct ShiftRange {
  int left = 0;
  int top = 0;
  int columns = 0;
  int rows = 0;
};

/// The best place of one stencil.
struct BestShift {
  float value = 0.0F;  ///< patch gradient correlation
  int left = 0;
  int top = 0;
};

/// Makes a patch of the DRR ready for sliding. Returns false if it is too faint to matter.
template <class Pixel>
RAYFIT_HOST_DEVICE bool make_stencil_patch(const Pixel& pixel, float floor, PatchGradients& patch) {
  patch = sobel_patch(pixel);
  const float energy = remove_mean(patch);
  const float gain = 1.0F / sqrtf(energy + floor);
  for (int i = 0; i < kPatchPixels; ++i) {
    patch.x[i] *= gain;
    patch.y[i] *= gain;
  }
  return energy > 0.1F * floor;
}

}  // namespace rayfit
