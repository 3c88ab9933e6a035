#pragma once

#include "core/backend/patch.h"

namespace rayfit {

/// A scan slides a DRR, the stencil, over the X-ray and scores every whole-pixel shift.
inline constexpr int kMaxStencilPatches = 16;  ///< across and down

/// The best place of one stencil. Of equals, it is the first in reading order.
struct BestShift {
  float value = 0.0F;  ///< patch gradient correlation; if none is above 0, the stencil stays where it was drawn
  int right = 0;       ///< in pixels
  int down = 0;
};

/// Makes a patch of the DRR ready for sliding. Returns false if it is too faint to matter.
RAYFIT_HOST_DEVICE bool make_stencil_patch(const Block<float>& block, float floor, PatchVector<float>& patch) {
  patch = centred(sobel(block));
  const float energy = dot(patch, patch);
  const float gain = 1.0F / sqrtf(energy + floor);
  for (float& component : patch) component *= gain;
  return energy > 0.1F * floor;
}

}  // namespace rayfit
