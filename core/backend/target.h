#pragma once

#include "core/backend/patch.h"

// How an X-ray becomes a target: the planes that the metrics read at one level.
namespace rayfit {

/// No target may be wider or higher than this.
inline constexpr int kMaxTargetPixels = 1022;

/// About the blur that smoothing and interpolating the volume leave in a DRR, as a Gaussian's sigma in pixels.
inline constexpr float kTargetBlur = 0.6F;

enum class TargetUse {
  scoring,
  scanning,        ///< it has gains for patches off the grid too, and counts straight edges less
  scanning_faint,  ///< and the strongest edges as well, which in a thick body are never bone
};

/// Turns an X-ray's values into values that grow with attenuation.
struct AttenuationLaw {
  bool is_transmission = true;
  bool takes_log = false;
  /// A little light everywhere, as a share of the range, keeps the noise of the darkest parts from swamping the rest.
  float glow = 0.005F;

  /// `lowest` and `highest` are the image's.
  RAYFIT_HOST_DEVICE float operator()(float value, float lowest, float highest) const {
    if (!takes_log) return is_transmission ? -value : value;
    const float photons = is_transmission ? value - (lowest < 0.0F ? lowest : 0.0F) : highest - value;
    const float light = glow * (highest - lowest);
    return -logf(photons + (light > 1e-30F ? light : 1e-30F));
  }
};

/// The planes hold `4 * columns` by `4 * rows` values. The image has the border too.
struct TargetView {
  int columns = 0;  ///< in patches
  int rows = 0;
  const float* picture = nullptr;  ///< attenuation, scaled to about 0..1
  const float* gradient_x = nullptr;
  const float* gradient_y = nullptr;
  /// `1 / sqrt(energy + floor)` of the patch whose first pixel this is; 0 where it is masked or leaves the image.
  const float* patch_gain = nullptr;
  float floor = 0.0F;  ///< the energy of a patch that holds only noise

  [[nodiscard]] RAYFIT_HOST_DEVICE int stride() const { return kPatch * columns; }
  [[nodiscard]] RAYFIT_HOST_DEVICE float gain(int x, int y) const { return patch_gain[y * stride() + x]; }
  [[nodiscard]] RAYFIT_HOST_DEVICE float value(int x, int y) const { return picture[(y + 1) * (stride() + 2) + x + 1]; }

  /// The Sobel vectors of the patch whose first pixel is (x, y) of the planes.
  [[nodiscard]] RAYFIT_HOST_DEVICE PatchVector<float> patch(int x, int y) const {
    PatchVector<float> vectors{};
    for (int i = 0; i < kPatchPixels; ++i) {
      const int at = (y + i / kPatch) * stride() + x + i % kPatch;
      vectors[i] = gradient_x[at];
      vectors[kPatchPixels + i] = gradient_y[at];
    }
    return vectors;
  }
};

/// A target's range and noise are judged from at most this many samples across and down.
inline constexpr int kSamplesAcross = 64;
/// The share of the values at each end that lies outside 0..1.
inline constexpr float kRangeTail = 0.005F;
/// Saturated and collimated patches have less energy than this. They hold no noise, and do not count for the floor.
inline constexpr float kFlatEnergy = 1e-8F;

RAYFIT_HOST_DEVICE int samples_across(int count) { return count < kSamplesAcross ? count : kSamplesAcross; }
RAYFIT_HOST_DEVICE int sample_place(int sample, int count) {
  return (2 * sample + 1) * count / (2 * samples_across(count));
}

/// The factor that takes a range of values to 0..1, or 0 if the image is blank.
RAYFIT_HOST_DEVICE float range_scale(float low, float high) {
  return high - low > 1e-5F * fmaxf(fabsf(low), fabsf(high)) ? 1.0F / (high - low) : 0.0F;
}

RAYFIT_HOST_DEVICE float noise_floor(float median_energy) { return fmaxf(kFlatEnergy, 0.3F * median_energy); }

/// The blur that a level still needs when it is made from one with `1 / ratio` times its pixels across.
RAYFIT_HOST_DEVICE float further_blur(float blur, float ratio) {
  return blur * sqrtf(fmaxf(0.0F, 1.0F - ratio * ratio));
}

/// `corner` is the first pixel of the patch's border in the resampled mask, or null if there is none.
RAYFIT_HOST_DEVICE bool is_masked(const float* corner, int stride) {
  constexpr float kLeastShare = 0.8F;  // of a pixel that the mask must keep, now that it has been smoothed
  for (int i = 0; corner != nullptr && i < kBlock * kBlock; ++i) {
    if (corner[i / kBlock * stride + i % kBlock] < kLeastShare) return true;
  }
  return false;
}

/// Near 0 for a straight edge, and 1 for a patch with edges in all directions. On the coarsest level a collimator or
/// a rod would otherwise fit skin, or the end of a CT, better than the bone fits itself.
RAYFIT_HOST_DEVICE float distinctness(const PatchVector<float>& patch, float energy) {
  constexpr float kStraight = 0.15F;
  constexpr float kRoundEnough = 1.3F;
  float xx = 0;
  float xy = 0;
  for (int k = 0; k < kPatchPixels; ++k) {
    xx += patch[k] * patch[k];
    xy += patch[k] * patch[kPatchPixels + k];
  }
  const float roundness = 2 * sqrtf(fmaxf(0.0F, xx * (energy - xx) - xy * xy)) / fmaxf(energy, 1e-15F);
  return kStraight + (1.0F - kStraight) * fminf(1.0F, kRoundEnough * roundness);
}

/// `patch` is centred.
RAYFIT_HOST_DEVICE float gain_of(const PatchVector<float>& patch, float floor, TargetUse use) {
  constexpr float kStrongFloors = 20;
  const float energy = dot(patch, patch);
  float weight = use == TargetUse::scoring ? 1 : distinctness(patch, energy);
  if (use == TargetUse::scanning_faint) weight /= 1 + energy / (kStrongFloors * floor);
  return sqrtf(weight / (energy + floor));
}

}  // namespace rayfit
