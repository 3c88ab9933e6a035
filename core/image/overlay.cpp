#include "core/image/overlay.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/base/filters.h"
#include "core/base/statistics.h"

namespace rayfit {

namespace {

Rgb mixed(Rgb under, Rgb over, float opacity) {
  const auto mix = [&](std::uint8_t a, std::uint8_t b) {
    return static_cast<std::uint8_t>(std::lerp(static_cast<float>(a), static_cast<float>(b), opacity));
  };
  return {mix(under.red, over.red), mix(under.green, over.green), mix(under.blue, over.blue)};
}

/// How much of a pixel a thin line covers that passes so many pixels from its centre.
float line_cover(float distance) { return std::clamp(1.5F - 1.4F * std::abs(distance), 0.0F, 1.0F); }

/// From 0 to 1. It nears white as film does, so that metal still shows within dense bone.
float with_shoulder(float share) {
  constexpr float kKnee = 0.75F;
  constexpr float kRest = 1 - kKnee;
  return share > kKnee ? 1 - kRest * kRest / (kRest + share - kKnee) : std::max(0.0F, share);
}

/// Of the subject's values. It ends short of the few that lie far beyond the rest.
ValueRange range_of(const Image& image, const Image& subject) {
  constexpr double kTail = 0.01;
  constexpr float kFence = 2.5F;
  std::vector<float> values;
  for (std::size_t i = 0; i < subject.pixels.size(); i += 1 + subject.pixels.size() / 20011) {
    if (subject.pixels[i] > 0) values.push_back(image.pixels[i]);
  }
  if (values.size() < 100) values = sample_pixels(image);
  const float low = quantile(values, 0.25);
  const float high = quantile(values, 0.75);
  if (!(high > low)) return value_range(image, kTail);
  return {std::max(quantile(values, kTail), low - kFence * (high - low)),
          std::min(quantile(values, 1 - kTail), high + kFence * (high - low))};
}

}  // namespace

ColourImage checkerboard(ColourImage picture, const ColourImage& other) {
  const int side = std::max(picture.width, picture.height) / 7 + 1;
  for (int y = 0; y < picture.height; ++y) {
    for (int x = 0; x < picture.width; ++x)
      picture(x, y) = (x / side + y / side) % 2 == 0 ? picture(x, y) : other(x, y);
  }
  return picture;
}

ColourImage show_xray(const Image& attenuation, const Image& subject) {
  constexpr int kTrendPixels = 24;
  constexpr float kTrendRemoved = 0.7F;
  // A collimator is the densest thing in an image, and flat.
  Image shown = subject.empty() ? Image(attenuation.width, attenuation.height, 1.0F) : subject;
  const ValueRange whole = value_range(attenuation, 0.02);
  const float faint = 0.15F * value_range(shown, 0.02).high;
  for (std::size_t i = 0; i < shown.pixels.size(); ++i)
    shown.pixels[i] = shown.pixels[i] > faint && whole.place(attenuation.pixels[i]) < 0.92F ? 1 : 0;
  const ValueRange usual = range_of(attenuation, shown);
  Image trend = attenuation;
  for (float& value : trend.pixels) value = std::max(std::min(value, usual.high), usual.low);
  trend = resample(resample(trend, kTrendPixels, kTrendPixels, 1), attenuation.width, attenuation.height, 0);
  Image detail = attenuation;
  for (std::size_t i = 0; i < detail.pixels.size(); ++i) detail.pixels[i] -= kTrendRemoved * trend.pixels[i];
  ValueRange range = range_of(detail, shown);
  range = {range.low - 0.15F * (range.high - range.low), range.high + 0.35F * (range.high - range.low)};
  ColourImage picture(detail.width, detail.height);
  std::ranges::transform(detail.pixels, picture.pixels.begin(), [&](float value) {
    const auto grey = static_cast<std::uint8_t>(
        std::lround(250 * with_shoulder((value - range.low) / std::max(range.high - range.low, 1e-30F))));
    return Rgb{grey, grey, grey};
  });
  return picture;
}

void draw_edges(ColourImage& picture, const Image& drr, Rgb colour) {
  const Image smooth = blur(drr, 1);
  const Image strength = gradient_magnitude(smooth);
  std::vector<float> present = strength.pixels;
  std::erase_if(present, [](float value) { return value <= 0; });
  const float weakest = quantile(present, 0.7);
  const float strong = quantile(present, 0.9);
  Image cover(drr.width, drr.height);
  for (int y = 2; y + 2 < drr.height; ++y) {
    for (int x = 2; x + 2 < drr.width; ++x) {
      const float here = strength(x, y);
      if (here <= weakest) continue;
      const float across = smooth(x + 1, y) - smooth(x - 1, y);
      const float down = smooth(x, y + 1) - smooth(x, y - 1);
      const int dx = std::abs(across) >= std::abs(down) ? 1 : 0;
      const int dy = 1 - dx;
      const float before = strength(x - dx, y - dy);
      const float after = strength(x + dx, y + dy);
      if (here < before || here < after) continue;
      // The ridge lies between pixels, and is shared out among them.
      const float offset = (after - before) / std::max(2 * (2 * here - before - after), 1e-30F);
      const float opacity = 0.4F + 0.6F * ValueRange{weakest, strong}.place(here);
      const float slant = std::max(std::abs(across), std::abs(down)) / std::max(std::hypot(across, down), 1e-30F);
      for (const int step : {-1, 0, 1}) {
        float& share = cover(x + step * dx, y + step * dy);
        share = std::max(share, opacity * line_cover(slant * (static_cast<float>(step) - offset)));
      }
    }
  }
  tint(picture, cover, colour);
}

void draw_outline(ColourImage& picture, const Image& silhouette, Rgb colour) {
  // The blur rounds off the steps of voxels, and must not wipe out something small.
  const double area = std::reduce(silhouette.pixels.begin(), silhouette.pixels.end(), 0.0);
  const Image smooth = blur(silhouette, std::clamp(std::sqrt(area) / 25, 0.5, 2.5));
  for (int y = 1; y + 1 < picture.height; ++y) {
    for (int x = 1; x + 1 < picture.width; ++x) {
      const float slope = std::hypot(smooth(x + 1, y) - smooth(x - 1, y), smooth(x, y + 1) - smooth(x, y - 1)) / 2;
      if (slope > 1e-3F) picture(x, y) = mixed(picture(x, y), colour, line_cover((smooth(x, y) - 0.5F) / slope / 1.4F));
    }
  }
}

void tint(ColourImage& picture, const Image& opacity, Rgb colour) {
  for (std::size_t i = 0; i < picture.pixels.size(); ++i)
    picture.pixels[i] = mixed(picture.pixels[i], colour, opacity.pixels[i]);
}

Rgb object_colour(std::size_t index) {
  constexpr std::array<Rgb, 6> kColours{
      {{255, 176, 0}, {0, 200, 255}, {255, 90, 190}, {60, 230, 130}, {255, 240, 90}, {160, 130, 255}}};
  return kColours[index % kColours.size()];
}

}  // namespace rayfit
