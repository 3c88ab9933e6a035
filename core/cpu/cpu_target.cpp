#include "core/cpu/cpu_target.h"

#include <algorithm>

#include "core/base/filters.h"
#include "core/base/parallel.h"
#include "core/base/statistics.h"

namespace rayfit::cpu {
namespace {

template <class Value>
std::vector<float> samples_of(int width, int height, const Value& value) {
  std::vector<float> samples;
  for (int j = 0; j < samples_across(height); ++j) {
    for (int i = 0; i < samples_across(width); ++i)
      samples.push_back(value(sample_place(i, width), sample_place(j, height)));
  }
  return samples;
}

/// Scales the image to about 0..1. Returns false if it is blank.
bool normalise(Image& picture) {
  const std::vector<float> samples = samples_of(picture.width, picture.height, picture);
  ValueRange range{quantile(samples, kRangeTail), quantile(samples, 1 - kRangeTail)};
  if (!(range.high > range.low)) range = extremes_of(picture);  // a small thing on an empty field
  const float scale = range_scale(range.low, range.high);
  for (float& value : picture.pixels) value = scale * (value - range.low);
  return scale > 0;
}

TargetPlanes planes_of(Image attenuation, const Image& mask, TargetUse use) {
  const Image blank(attenuation.width - 2, attenuation.height - 2);
  TargetPlanes planes{std::move(attenuation), blank, blank, blank};
  if (!normalise(planes.picture)) return planes;
  const TargetView view = planes.view();
  const int grain = std::max(1, 1000 / view.columns);
  parallel_for(view.rows, grain, [&](int j) {
    for (int left = 0; left < blank.width; left += kPatch) {
      const PatchVector<float> patch = sobel(load_block(planes.picture.row(kPatch * j) + left, planes.picture.width));
      for (int y = 0; y < kPatch; ++y) {
        std::copy_n(&patch[kPatch * y], kPatch, planes.gradient_x.row(kPatch * j + y) + left);
        std::copy_n(&patch[kPatchPixels + kPatch * y], kPatch, planes.gradient_y.row(kPatch * j + y) + left);
      }
    }
  });

  const auto is_left_out = [&](int x, int y) { return !mask.empty() && is_masked(mask.row(y) + x, mask.width); };
  std::vector<float> energies = samples_of(view.columns, view.rows, [&](int i, int j) {
    const PatchVector<float> patch = centred(view.patch(kPatch * i, kPatch * j));
    return is_left_out(kPatch * i, kPatch * j) ? 0 : dot(patch, patch);
  });
  std::erase_if(energies, [](float energy) { return energy < kFlatEnergy; });
  planes.floor = noise_floor(median(energies));

  const int step = use == TargetUse::scoring ? kPatch : 1;
  parallel_for((blank.height - kPatch) / step + 1, grain, [&](int j) {
    const int y = j * step;
    for (int x = 0; x + kPatch <= blank.width; x += step) {
      if (!is_left_out(x, y)) planes.patch_gain(x, y) = gain_of(centred(view.patch(x, y)), planes.floor, use);
    }
  });
  return planes;
}

Image finest_of(const Image& image, const TargetRecipe& recipe) {
  const auto& [left, top, width, height] = recipe.part;
  const Image part = width == image.width && height == image.height ? Image() : crop(image, left, top, width, height);
  return resample(part.empty() ? image : part, recipe.levels[0].width, recipe.levels[0].height, recipe.blur);
}

}  // namespace

Image to_attenuation(Image image, const AttenuationLaw& law) {
  const ValueRange range = extremes_of(image);
  parallel_for(image.height, 32, [&](int y) {
    for (float& value : std::span(image.row(y), image.width)) value = law(value, range.low, range.high);
  });
  return image;
}

std::vector<TargetPlanes> make_target_planes(const TargetRecipe& recipe, const Image& xray, const Image* mask) {
  const Image attenuation = to_attenuation(finest_of(xray, recipe), recipe.law);
  const Image kept = mask == nullptr ? Image() : finest_of(*mask, recipe);
  std::vector<TargetPlanes> targets;
  for (const TargetLevel& level : recipe.levels) {
    const auto shrunk = [&](const Image& finest) {
      if (targets.empty() || finest.empty()) return finest;
      return resample(finest, level.width, level.height,
                      further_blur(recipe.blur, static_cast<float>(level.width) / static_cast<float>(finest.width)));
    };
    targets.push_back(planes_of(shrunk(attenuation), shrunk(kept), level.use));
  }
  return targets;
}

}  // namespace rayfit::cpu
