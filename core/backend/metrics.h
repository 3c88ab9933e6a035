#pragma once

#include "core/backend/ray_motion.h"
#include "core/backend/window.h"

// The metrics that only a refinement uses, but for mutual information. Each takes two passes over a window's patches:
// one for its sums, and one for its gradient, which needs them.
namespace rayfit {

using MetricSums = std::array<float, 8>;

/// The DRR with the background added.
RAYFIT_HOST_DEVICE Block<float> whole_block(const WindowPatch& patch) {
  Block<float> block = patch.background();
  for (int i = 0; i < kBlock * kBlock; ++i)
    block[i / kBlock][i % kBlock] += patch.at(kIntegral, i % kBlock, i / kBlock);
  return block;
}

/// What `gradient` and `ncc` correlate: Sobel vectors, or values with a second component of 0.
struct CorrelatedPatch {
  RAYFIT_HOST_DEVICE CorrelatedPatch(Metric metric, const WindowPatch& patch) {
    const Block<float> block = whole_block(patch);
    if (metric == Metric::gradient) {
      drr = sobel(block);
      target = patch.target();
      return;
    }
    for (int i = 0; i < kPatchPixels; ++i) {
      drr[i] = block[i / kPatch + 1][i % kPatch + 1];
      target[i] = patch.target_value(i % kPatch + 1, i / kPatch + 1) - 0.5F;
    }
  }

  PatchVector<float> drr{};
  PatchVector<float> target{};
};

/// From the sums of: pixels, products, the two energies, and each component of the DRR and then of the target.
struct Correlation {
  RAYFIT_HOST_DEVICE explicit Correlation(const MetricSums& sums) {
    if (sums[0] == 0.0F) return;
    drr_mean = {sums[4] / sums[0], sums[5] / sums[0]};
    target_mean = {sums[6] / sums[0], sums[7] / sums[0]};
    drr_energy = sums[2] - sums[4] * drr_mean[0] - sums[5] * drr_mean[1];
    const float target_energy = sums[3] - sums[6] * target_mean[0] - sums[7] * target_mean[1];
    if (drr_energy <= 1e-6F * sums[2] || target_energy <= 1e-6F * sums[3]) return;
    scale = 1.0F / (sqrtf(drr_energy) * sqrtf(target_energy));
    value = scale * (sums[1] - sums[4] * target_mean[0] - sums[5] * target_mean[1]);
  }

  std::array<float, 2> drr_mean{};
  std::array<float, 2> target_mean{};
  float drr_energy = 0;
  float scale = 0;  ///< 0 if either image is flat
  float value = 0;
};

/// `orientation` at one pixel: the signed, squared cosine between the two Sobel vectors, damped where either is faint.
struct Alignment {
  RAYFIT_HOST_DEVICE Alignment(const CastWindow& window, const PatchVector<float>& drr,
                               const PatchVector<float>& target, int pixel) {
    const int y = kPatchPixels + pixel;
    const float drr_energy = drr[pixel] * drr[pixel] + drr[y] * drr[y];
    const float target_energy = target[pixel] * target[pixel] + target[y] * target[y];
    const float product = drr[pixel] * target[pixel] + drr[y] * target[y];
    const float per_drr = 1.0F / (drr_energy + window.floor / kPatchPixels);
    const float scale = per_drr / (kPatchPixels * target_energy + window.target.floor);
    value = product * fabsf(product) * scale;
    support = drr_energy * target_energy * scale;
    by_target = 2.0F * fabsf(product) * scale;
    by_drr = -2.0F * value * per_drr;
  }

  float value;
  float support;
  float by_target;  ///< the derivative by the DRR's vector is these multiples of the two vectors
  float by_drr;
};

RAYFIT_HOST_DEVICE void add_patch_sums(Metric metric, const CastWindow& window, const WindowPatch& patch,
                                       MetricSums& sums) {
  if (patch.gain() == 0.0F) return;
  if (metric == Metric::orientation) {
    const PatchVector<float> target = patch.target();
    const PatchVector<float> whole = sobel(whole_block(patch));
    const PatchVector<float> behind = sobel(patch.background());
    const PatchVector<float> own = sobel(patch.block(kIntegral));
    RAYFIT_KEEP_ROLLED
    for (int i = 0; i < kPatchPixels; ++i) {
      sums[0] += Alignment(window, whole, target, i).value - Alignment(window, behind, target, i).value;
      sums[1] += Alignment(window, own, target, i).support;
    }
    return;
  }
  const CorrelatedPatch pair(metric, patch);
  sums[0] += kPatchPixels;
  sums[1] += dot(pair.drr, pair.target);
  sums[2] += dot(pair.drr, pair.drr);
  sums[3] += dot(pair.target, pair.target);
  for (int i = 0; i < 2 * kPatchPixels; ++i) {
    sums[4 + i / kPatchPixels] += pair.drr[i];
    sums[6 + i / kPatchPixels] += pair.target[i];
  }
}

RAYFIT_HOST_DEVICE Score score_of(Metric metric, const MetricSums& sums) {
  if (metric == Metric::orientation) return {sums[0], sums[1], 0.0F};
  const Correlation correlation(sums);
  return {correlation.value, correlation.scale > 0.0F ? 1.0F : 0.0F, 0.0F};
}

/// The score's derivatives by a patch's pixels, as far as they come from this patch. `sums` are the whole window's.
RAYFIT_HOST_DEVICE Block<float> pixel_derivatives(Metric metric, const CastWindow& window, const WindowPatch& patch,
                                                  const MetricSums& sums) {
  const CorrelatedPatch pair(metric == Metric::ncc ? metric : Metric::gradient, patch);
  const Correlation correlation(sums);
  PatchVector<float> by_vector{};
  RAYFIT_KEEP_ROLLED
  for (int i = 0; i < 2 * kPatchPixels; ++i) {
    if (metric == Metric::orientation) {
      const Alignment alignment(window, pair.drr, pair.target, i % kPatchPixels);
      by_vector[i] = alignment.by_target * pair.target[i] + alignment.by_drr * pair.drr[i];
    } else if (correlation.scale > 0.0F) {
      by_vector[i] =
          correlation.scale * (pair.target[i] - correlation.target_mean[i / kPatchPixels]) -
          correlation.value / correlation.drr_energy * (pair.drr[i] - correlation.drr_mean[i / kPatchPixels]);
    }
  }
  if (metric != Metric::ncc) return transposed_sobel(by_vector);
  Block<float> by_pixel{};
  for (int i = 0; i < kPatchPixels; ++i) by_pixel[i / kPatch + 1][i % kPatch + 1] = by_vector[i];
  return by_pixel;
}

RAYFIT_HOST_DEVICE void add_patch_gradient(Metric metric, const CastWindow& window, const WindowPatch& patch,
                                           const MetricSums& sums, std::array<float, kRayMotions>& gradient) {
  if (patch.gain() == 0.0F) return;
  add_block_gradient(window.shot, window.size, patch, patch.left(), patch.top(),
                     pixel_derivatives(metric, window, patch, sums), gradient);
}

}  // namespace rayfit
