#include "core/image/intensity.h"

#include <algorithm>
#include <cmath>

#include "core/base/filters.h"
#include "core/base/statistics.h"
#include "core/cpu/cpu_target.h"

namespace rayfit {
namespace {

/// The noise in the image's brighter half over that in its darker half. Saturated places are left out.
double noise_ratio(const Image& image, float middle_value) {
  constexpr int kAcross = 48;
  std::array<std::vector<float>, 2> noise;
  for (int y = 1; y + 1 < image.height; y += std::max(1, image.height / kAcross)) {
    for (int x = 1; x + 1 < image.width; x += std::max(1, image.width / kAcross)) {
      const auto second_difference = [&](int row) { return image(x - 1, row) - 2 * image(x, row) + image(x + 1, row); };
      const float ripple = std::abs(second_difference(y - 1) - 2 * second_difference(y) + second_difference(y + 1));
      if (ripple > 0) noise[image(x, y) > middle_value ? 1 : 0].push_back(ripple);
    }
  }
  if (noise[0].empty() || noise[1].empty()) return 1;
  return median(noise[1]) / median(noise[0]);
}

/// Raw counts crowd at the end with few photons, and are quietest there. Returns the polarity if these do.
std::optional<Polarity> polarity_of_counts(const Image& image, const ValueRange& range, float middle_value) {
  constexpr float kCrowded = 0.2F;
  constexpr double kNoisier = 1.3;
  const float place = range.place(middle_value);
  // Air that saturates the detector is crowded and quiet too, but it is clipped.
  const std::vector<float> samples = sample_pixels(image);
  const float extreme = place < kCrowded ? range.low : range.high;
  if (4 * std::ranges::count(samples, extreme) > std::ssize(samples)) return std::nullopt;
  if (place < kCrowded && noise_ratio(image, middle_value) > kNoisier) return Polarity::transmission;
  if (place > 1 - kCrowded && noise_ratio(image, middle_value) < 1 / kNoisier) return Polarity::attenuation;
  return std::nullopt;
}

/// If half of the image is at one extreme, that is air. Otherwise the corners are taken for a collimator.
Polarity polarity_of_layout(const Image& image, const ValueRange& range, float middle_value) {
  constexpr float kExtreme = 0.1F;
  if (range.place(middle_value) > 1 - kExtreme) return Polarity::transmission;
  if (range.place(middle_value) < kExtreme) return Polarity::attenuation;
  int bright_corners = 0;
  for (const int y : {image.height / 50, image.height - 1 - image.height / 50}) {
    for (const int x : {image.width / 50, image.width - 1 - image.width / 50}) {
      bright_corners += image(x, y) > middle_value ? 1 : 0;
    }
  }
  return bright_corners == 4 ? Polarity::attenuation : Polarity::transmission;
}

}  // namespace

bool is_blank(const Image& image) {
  // Pure noise spans five times the usual step between neighbours.
  constexpr float kLeastSteps = 10;
  std::vector<float> steps;
  for (std::size_t i = 1; i < image.pixels.size(); i += 1 + image.pixels.size() / 4001)
    steps.push_back(std::abs(image.pixels[i] - image.pixels[i - 1]));
  const std::vector<float> samples = sample_pixels(image);
  return quantile(samples, 0.99) - quantile(samples, 0.01) <= kLeastSteps * median(steps);
}

Intensity resolve_intensity(const Image& image, std::optional<Polarity> polarity, std::optional<bool> log) {
  if (polarity && log) return {*polarity, *log};
  const ValueRange range = value_range(image, 0.01);
  const float middle_value = median(sample_pixels(image));
  const std::optional<Polarity> of_counts = polarity_of_counts(image, range, middle_value);
  const Polarity resolved = polarity.value_or(of_counts.value_or(polarity_of_layout(image, range, middle_value)));
  // In counts the noise grows with the signal. Once the logarithm is taken, it is the dense parts that are noisy.
  const bool counts =
      resolved == Polarity::transmission ? noise_ratio(image, middle_value) > 0.8 : of_counts == resolved;
  return {resolved, log.value_or(counts)};
}

AttenuationLaw attenuation_law(const Intensity& intensity, bool is_guess) {
  constexpr float kGentleGlow = 0.05F;
  AttenuationLaw law{intensity.polarity == Polarity::transmission, intensity.log};
  if (is_guess) law.glow = kGentleGlow;
  return law;
}

Image to_attenuation(Image image, const Intensity& intensity) {
  return cpu::to_attenuation(std::move(image), attenuation_law(intensity, false));
}

}  // namespace rayfit
