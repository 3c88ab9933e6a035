#include "core/image/overlay.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/filters.h"
#include "core/base/statistics.h"

namespace rayfit {

ColourImage show_xray(const Image& attenuation) {
  constexpr int kTrendPixels = 24;
  constexpr float kTrendRemoved = 0.7F;
  const Image trend =
      resample(resample(attenuation, kTrendPixels, kTrendPixels, 1), attenuation.width, attenuation.height, 0);
  Image detail = attenuation;
  for (std::size_t i = 0; i < detail.pixels.size(); ++i) detail.pixels[i] -= kTrendRemoved * trend.pixels[i];
  const ValueRange range = value_range(detail, 0.03);
  ColourImage picture(detail.width, detail.height);
  std::ranges::transform(detail.pixels, picture.pixels.begin(), [&](float value) {
    const auto grey = static_cast<std::uint8_t>(std::lround(230 * range.place(value)));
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
  for (int y = 2; y + 2 < drr.height; ++y) {
    for (int x = 2; x + 2 < drr.width; ++x) {
      const float here = strength(x, y);
      if (here <= weakest) continue;
      const float across = smooth(x + 1, y) - smooth(x - 1, y);
      const float down = smooth(x, y + 1) - smooth(x, y - 1);
      const float length = std::max(std::hypot(across, down), 1e-30F);
      const auto dx = static_cast<int>(std::lround(1.3F * across / length));
      const auto dy = static_cast<int>(std::lround(1.3F * down / length));
      if (here < strength(x + dx, y + dy) || here < strength(x - dx, y - dy)) continue;
      const float opacity = 0.4F + 0.6F * ValueRange{weakest, strong}.place(here);
      const auto mix = [&](std::uint8_t under, std::uint8_t over) {
        return static_cast<std::uint8_t>(std::lerp(static_cast<float>(under), static_cast<float>(over), opacity));
      };
      Rgb& pixel = picture(x, y);
      pixel = {mix(pixel.red, colour.red), mix(pixel.green, colour.green), mix(pixel.blue, colour.blue)};
    }
  }
}

void draw_outline(ColourImage& picture, const Image& silhouette, Rgb colour) {
  for (int y = 1; y + 1 < picture.height; ++y) {
    for (int x = 1; x + 1 < picture.width; ++x) {
      const float around = silhouette(x - 1, y) + silhouette(x + 1, y) + silhouette(x, y - 1) + silhouette(x, y + 1);
      if (around != 4 * silhouette(x, y)) picture(x, y) = colour;
    }
  }
}

void draw_cross(ColourImage& picture, const Vec2& pixel, Rgb colour) {
  const int arm = std::max(picture.width, picture.height) / 20 + 2;
  const auto paint = [&](const Vec2& at) {
    if (at.minCoeff() >= 0 && at.x() < picture.width && at.y() < picture.height)
      picture(static_cast<int>(at.x()), static_cast<int>(at.y())) = colour;
  };
  // Two pixels wide, so that it is centred to half a pixel.
  for (int along = -arm; along <= arm + 1; ++along) {
    for (const int aside : {0, 1}) {
      paint(pixel + Vec2(along, aside));
      paint(pixel + Vec2(aside, along));
    }
  }
}

Rgb object_colour(std::size_t index) {
  constexpr std::array<Rgb, 6> kColours{
      {{255, 176, 0}, {0, 200, 255}, {255, 90, 190}, {60, 230, 130}, {255, 240, 90}, {160, 130, 255}}};
  return kColours[index % kColours.size()];
}

}  // namespace rayfit
