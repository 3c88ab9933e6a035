#include "core/registration/target.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/image/filters.h"

namespace rayfit {
namespace {

bool is_masked(const Image& mask, int x, int y) {
  constexpr float kLeastShare = 0.8F;  // of a pixel that the mask must keep, now that it has been smoothed
  if (mask.empty()) return false;
  for (int row = y; row < y + kPatch + 2; ++row) {
    if (*std::min_element(mask.row(row) + x, mask.row(row) + x + kPatch + 2) < kLeastShare) return true;
  }
  return false;
}

/// Near 0 for a straight edge, and 1 for a patch with edges in all directions. On the coarsest level a collimator or
/// a rod would otherwise fit skin, or the end of a CT, better than the bone fits itself.
float distinctness(const PatchGradients& patch, float energy) {
  constexpr float kStraight = 0.15F;
  constexpr float kRoundEnough = 1.3F;
  float xx = 0;
  float xy = 0;
  for (int k = 0; k < kPatchPixels; ++k) {
    xx += patch.x[k] * patch.x[k];
    xy += patch.x[k] * patch.y[k];
  }
  const float roundness = 2 * std::sqrt(std::max(0.0F, xx * (energy - xx) - xy * xy)) / std::max(energy, 1e-15F);
  return std::lerp(kStraight, 1.0F, std::min(1.0F, kRoundEnough * roundness));
}

}  // namespace

Target::Target(Image attenuation, const Image& mask, TargetUse use)
    : picture_(std::move(attenuation)),
      value_(picture_.width - 2, picture_.height - 2),
      gradient_x_(value_),
      gradient_y_(value_),
      patch_gain_(value_) {
  const int columns = value_.width / kPatch;
  const int rows = value_.height / kPatch;
  const int grain = std::max(1, 1000 / columns);
  const ValueRange range = value_range(picture_, 0.005);
  if (!(range.high - range.low > 1e-5F * std::max(std::abs(range.low), std::abs(range.high)))) return;  // blank
  const float scale = 1 / (range.high - range.low);
  for (float& value : picture_.pixels) value = scale * (value - range.low);
  Image energies(columns, rows);
  parallel_for(rows, grain, [&](int j) {
    for (int i = 0; i < columns; ++i) {
      PatchGradients patch = sobel_patch([&](int x, int y) { return picture_(kPatch * i + x, kPatch * j + y); });
      for (int k = 0; k < kPatchPixels; ++k) {
        const int x = kPatch * i + k % kPatch;
        const int y = kPatch * j + k / kPatch;
        value_(x, y) = picture_(x + 1, y + 1);
        gradient_x_(x, y) = patch.x[k];
        gradient_y_(x, y) = patch.y[k];
      }
      energies(i, j) = is_masked(mask, kPatch * i, kPatch * j) ? 0 : remove_mean(patch);
    }
  });

  // Saturated and collimated parts hold no noise, and would drag the floor down to nothing.
  constexpr float kFlat = 1e-8F;
  std::vector<float> lively = sample_pixels(energies);
  std::erase_if(lively, [](float energy) { return energy < kFlat; });
  constexpr float kNoiseShare = 0.3F;
  floor_ = std::max(kFlat, kNoiseShare * median(lively));

  const int step = use == TargetUse::scoring ? kPatch : 1;
  parallel_for((value_.height - kPatch) / step + 1, grain, [&](int j) {
    const int y = j * step;
    for (int x = 0; x + kPatch <= value_.width; x += step) {
      if (!is_masked(mask, x, y)) patch_gain_(x, y) = gain_at(x, y, use);
    }
  });
}

float Target::gain_at(int x, int y, TargetUse use) const {
  PatchGradients patch{};
  for (int k = 0; k < kPatchPixels; ++k) {
    patch.x[k] = gradient_x_(x + k % kPatch, y + k / kPatch);
    patch.y[k] = gradient_y_(x + k % kPatch, y + k / kPatch);
  }
  const float energy = remove_mean(patch);
  constexpr float kStrongFloors = 20;
  float weight = use == TargetUse::scoring ? 1 : distinctness(patch, energy);
  if (use == TargetUse::scanning_faint) weight /= 1 + energy / (kStrongFloors * floor_);
  return std::sqrt(weight / (energy + floor_));
}

TargetView Target::view(const Image& background) const {
  return {.columns = value_.width / kPatch,
          .rows = value_.height / kPatch,
          .value = value_.pixels.data(),
          .gradient_x = gradient_x_.pixels.data(),
          .gradient_y = gradient_y_.pixels.data(),
          .patch_gain = patch_gain_.pixels.data(),
          .background = background.empty() ? nullptr : background.pixels.data(),
          .floor = floor_};
}

}  // namespace rayfit
