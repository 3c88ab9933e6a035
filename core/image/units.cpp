#include "core/image/units.h"

#include <algorithm>

#include "core/base/statistics.h"

namespace rayfit {

std::optional<float> lost_intercept(const Volume& volume) {
  constexpr std::size_t kSamples = 20'000;
  Random random(0);
  std::vector<float> values(kSamples);
  for (float& value : values) value = volume.voxels[random() % volume.voxels.size()];
  const auto between = [&](float low, float high) {
    return static_cast<double>(
        std::ranges::count_if(values, [=](float value) { return value >= low && value < high; }));
  };
  for (const float water : {1024.0F, 32768.0F}) {
    const double air = between(water - 1100, water - 850);
    const double body = between(water - 500, water + 3100);
    // Air that is exactly 0 may be a mask's outside, so it takes more soft tissue to be sure.
    const bool may_be_masked = between(-1e-3F, 1e-3F) > 0.9 * air;
    const bool has_air_in_hu = between(-1100, -850) > 0.01 * kSamples;
    if (has_air_in_hu || air < 0.02 * kSamples || between(water + 200, water + 3100) <= 0.005 * body ||
        between(water - 170, water + 120) < (may_be_masked ? 0.65 : 0.5) * body)
      continue;
    std::erase_if(values, [=](float value) { return value < water - 1100 || value >= water - 850; });
    return water == 1024 && median(values) < 12 && !may_be_masked ? 1000 : water;
  }
  return std::nullopt;
}

}  // namespace rayfit
