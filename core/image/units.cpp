#include "core/image/units.h"

#include <algorithm>

namespace rayfit {
namespace {

// In HU.
constexpr float kFat = -250;  // with room for a window that has clipped the air
constexpr float kSoftest = 120;
constexpr float kMuscle = 40;

class SortedValues {
 public:
  explicit SortedValues(const Volume& volume) : values_(20'000) {
    Random random(0);
    for (float& value : values_) value = volume.voxels[random() % volume.voxels.size()];
    std::ranges::sort(values_);
  }

  [[nodiscard]] double below(float value) const {
    return static_cast<double>(std::ranges::lower_bound(values_, value) - values_.begin()) /
           static_cast<double>(values_.size());
  }
  [[nodiscard]] double between(float low, float high) const { return below(high) - below(low); }
  [[nodiscard]] double between(const GreyScale& scale, float low_hu, float high_hu) const {
    return between(scale.water + scale.per_hu * low_hu, scale.water + scale.per_hu * high_hu);
  }
  [[nodiscard]] float quantile(double share) const {
    return values_[static_cast<std::size_t>(share * static_cast<double>(values_.size() - 1))];
  }
  [[nodiscard]] double share_at(float value) const { return between(value, std::nextafter(value, HUGE_VALF)); }

  /// The histogram's peaks, the highest value first.
  [[nodiscard]] std::vector<float> modes() const {
    constexpr int kSteps = 100;
    constexpr double kLeastShare = 0.02;
    const float low = quantile(0.005);
    const float step = (quantile(0.995) - low) / kSteps;
    const auto from = [&](int i) { return low + step * static_cast<float>(i - 2); };
    const auto near = [&](int i) { return between(from(i), from(i + 4)); };
    std::vector<float> found;
    for (int i = kSteps; i >= 0 && std::isfinite(step); --i) {
      bool is_peak = near(i) > kLeastShare;
      for (int apart = 1; apart <= 3; ++apart)
        is_peak = is_peak && near(i) > near(i + apart) && near(i) >= near(i - apart);
      if (is_peak) found.push_back(quantile(below(from(i)) + near(i) / 2));
    }
    return found;
  }

 private:
  std::vector<float> values_;
};

float dense_bone_of(const SortedValues& sample, const GreyScale& scale) {
  return sample.quantile(1 - 0.005 * sample.between(scale, -500, HUGE_VALF));
}

/// Whether the values make a body on this scale.
bool is_body(const SortedValues& sample, const GreyScale& scale, double least_soft_share) {
  const double soft = sample.between(scale, kFat, kSoftest);
  const float bone_hu = scale.value_of(dense_bone_of(sample, scale));
  // Dry bone has a band too, but little above it, and many voxels that it shares with the air.
  return soft > least_soft_share * sample.between(scale, -500, HUGE_VALF) && bone_hu > 400 && bone_hu < 3200 &&
         sample.between(scale, -600, kFat) < 0.45 * soft;
}

/// A drawn solid has one value throughout.
bool is_noisy(const SortedValues& sample, const GreyScale& scale, float mode) {
  return sample.share_at(mode) < sample.between(scale, kFat, kSoftest) / 2;
}

std::optional<FoundTissues> with_air(const SortedValues& sample, float soft, float air) {
  // Air that has just one value may be a mask's outside, so it takes more soft tissue to be sure.
  const GreyScale scale{soft - kMuscle * (soft - air) / (1000 + kMuscle), (soft - air) / (1000 + kMuscle)};
  const bool may_be_masked = sample.share_at(air) > 0.9 * sample.between(scale, -1100, -850);
  if (!is_noisy(sample, scale, soft) || !is_body(sample, scale, may_be_masked ? 0.65 : 0.5)) return std::nullopt;
  return FoundTissues{scale, air, dense_bone_of(sample, scale)};
}

std::optional<FoundTissues> without_air(const SortedValues& sample, float soft) {
  constexpr float kDenseBoneHu = 1000;
  const float bone = sample.quantile(0.995);
  // A background that lies about 0 is empty already, as in a micro-CT of a dry bone or outside a mask.
  if (std::abs(soft) < 0.15F * (bone - soft) || sample.share_at(0) > 0.02) return std::nullopt;
  const float per_hu = (bone - soft) / (kDenseBoneHu - kMuscle);
  const GreyScale scale{soft - kMuscle * per_hu, per_hu};
  const bool is_crop = per_hu > 0 && sample.between(scale, -HUGE_VALF, -500) < 0.02;
  if (!is_crop || !is_noisy(sample, scale, soft) || !is_body(sample, scale, 0.4)) return std::nullopt;
  return FoundTissues{scale, std::nullopt, bone};
}

/// Whether muscle or fat lies where it does in HU. The noise about an empty background peaks between the two.
bool has_tissue_in_hu(const SortedValues& sample, std::span<const float> modes) {
  const auto is_tissue = [](float mode) { return (mode > 15 && mode < 90) || (mode > -130 && mode < -60); };
  return sample.between(kFat, -20) > 0.002 && sample.between(-150, kSoftest) > 0.15 * sample.between(-500, HUGE_VALF) &&
         (std::ranges::any_of(modes, is_tissue) || sample.between(15, kSoftest) > 2 * sample.between(-kSoftest, -15));
}

/// HU plus a scanner's usual offset, which gives the scale exactly.
std::optional<FoundTissues> with_lost_intercept(const SortedValues& sample) {
  for (const float water : {1024.0F, 32768.0F}) {
    const GreyScale scale{water};
    const double air_share = sample.between(scale, -1100, -850);
    const bool may_be_masked = sample.share_at(0) > 0.9 * air_share;
    if (air_share < 0.02 || !is_body(sample, scale, may_be_masked ? 0.65 : 0.5)) continue;
    const float air = sample.quantile(sample.below(water - 1100) + air_share / 2);
    return FoundTissues{
        {water == 1024 && air < 12 && !may_be_masked ? 1000 : water}, air, dense_bone_of(sample, scale)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<FoundTissues> find_tissues(const Volume& volume) {
  const SortedValues sample(volume);
  const bool has_air_in_hu = sample.between(-1100, -850) > 0.01;
  const bool has_water_in_hu = sample.between(-150, kSoftest) > 0.15 * sample.between(-500, HUGE_VALF);
  if (has_air_in_hu && has_water_in_hu) return std::nullopt;
  if (const std::optional<FoundTissues> found = with_lost_intercept(sample); found && !has_air_in_hu) return found;

  // Whatever fills or clips such a CT is not its air.
  const std::vector<float> modes = sample.modes();
  if (volume.units == Units::hu && has_water_in_hu &&
      std::ranges::any_of(modes, [](float mode) { return std::abs(mode) < 130; }))
    return std::nullopt;
  if (has_tissue_in_hu(sample, modes) && dense_bone_of(sample, {}) > 200)
    return FoundTissues{{}, std::nullopt, dense_bone_of(sample, {})};

  // Padding may lie below air, and fat below muscle, so the highest pair that fits is taken.
  for (auto soft = modes.begin(); soft != modes.end(); ++soft) {
    if (has_air_in_hu && (*soft > 0 || *soft < -600)) continue;  // a dense phantom, or the air itself
    for (auto air = soft + 1; air != modes.end(); ++air) {
      if (const std::optional<FoundTissues> found = with_air(sample, *soft, *air)) return found;
    }
  }
  if (has_air_in_hu) return std::nullopt;
  // Marrow may have a peak too, so the lowest is taken that has the muscle's share about it.
  for (const float soft : std::vector(modes.rbegin(), modes.rend())) {
    const std::optional<FoundTissues> found = without_air(sample, soft);
    if (found && sample.between(found->scale, -10, 90) > sample.between(found->scale, 90, 250)) return found;
  }
  return std::nullopt;
}

}  // namespace rayfit
