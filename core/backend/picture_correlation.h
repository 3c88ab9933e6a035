#pragma once

#include "core/backend/patch.h"
#include "core/backend/projection.h"

// The default metric between finished images, and its derivatives by the DRR's pixels; see `correlate_patch`.
namespace rayfit {

struct Correlations {
  Strided drrs;
  Strided xrays;
  Strided gains;  ///< for each patch of an X-ray; see `TargetView::patch_gain`
  int count = 0;
  int width = 0;
  int height = 0;
  float floor = 0;            ///< the energy below which a patch of a DRR is as good as empty
  float* values = nullptr;    ///< by DRR and patch
  float* by_sobel = nullptr;  ///< optional; a value's derivatives by its `PatchVector`, by DRR, component and patch

  [[nodiscard]] RAYFIT_HOST_DEVICE int columns() const { return patches_across(width); }
  [[nodiscard]] RAYFIT_HOST_DEVICE int patches() const { return columns() * patches_across(height); }
  [[nodiscard]] RAYFIT_HOST_DEVICE std::size_t place(int index, int component, int patch) const {
    return (std::size_t{2} * kPatchPixels * index + component) * patches() + patch;
  }
};

RAYFIT_HOST_DEVICE void correlate_pictures(const Correlations& batch, int index, int patch) {
  const int corner = kPatch * (patch / batch.columns() * batch.width + patch % batch.columns());
  const PatchVector<float> drr = centred(sobel(load_block(batch.drrs[index] + corner, batch.width)));
  const PatchVector<float> xray = centred(sobel(load_block(batch.xrays[index] + corner, batch.width)));
  const float gain = batch.gains[index][patch];
  const float product = gain * dot(drr, xray);
  const float ratio = fabsf(product) / (dot(drr, drr) + batch.floor);
  batch.values[static_cast<std::size_t>(index) * batch.patches() + patch] = product * ratio;
  for (int i = 0; i < 2 * kPatchPixels && batch.by_sobel != nullptr; ++i)
    batch.by_sobel[batch.place(index, i, patch)] = 2 * ratio * (gain * xray[i] - copysignf(ratio, product) * drr[i]);
}

/// Of the mean of the patches' values, times `by_mean`. A pixel gathers from its neighbours, so no two write to one.
RAYFIT_HOST_DEVICE void write_pixel_derivative(const Correlations& batch, const float* by_mean, int index, int pixel,
                                               float* by_pixel) {
  float sum = 0;
  for (int i = 0; i < 9; ++i) {
    const int right = i % 3 - 1;
    const int down = i / 3 - 1;
    const int x = pixel % batch.width - 1 - right;
    const int y = pixel / batch.width - 1 - down;
    if (x < 0 || y < 0 || x >= kPatch * batch.columns() || y >= kPatch * patches_across(batch.height)) continue;
    const int patch = y / kPatch * batch.columns() + x / kPatch;
    const int component = y % kPatch * kPatch + x % kPatch;
    sum += (right == 0 || down == 0 ? 0.25F : 0.125F) *
           (static_cast<float>(right) * batch.by_sobel[batch.place(index, component, patch)] +
            static_cast<float>(down) * batch.by_sobel[batch.place(index, kPatchPixels + component, patch)]);
  }
  by_pixel[static_cast<std::size_t>(index) * batch.width * batch.height + pixel] =
      sum * by_mean[index] / static_cast<float>(batch.patches());
}

}  // namespace rayfit
