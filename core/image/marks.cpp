#include "core/image/marks.h"

#include <stb/stb_easy_font.h>

#include <string>

namespace rayfit {
namespace {

void paint(ColourImage& picture, const Vec2& at, Rgb colour) {
  if (at.x() >= 0 && at.y() >= 0 && at.x() < picture.width && at.y() < picture.height)
    picture(static_cast<int>(at.x()), static_cast<int>(at.y())) = colour;
}

}  // namespace

void draw_cross(ColourImage& picture, const Vec2& pixel, Rgb colour) {
  const int arm = std::max(picture.width, picture.height) / 20 + 2;
  // Two pixels wide, so that it is centred to half a pixel.
  for (int along = -arm; along <= arm + 1; ++along) {
    for (const int aside : {0, 1}) {
      paint(picture, pixel + Vec2(along, aside), colour);
      paint(picture, pixel + Vec2(aside, along), colour);
    }
  }
}

void draw_line(ColourImage& picture, const Vec2& from, const Vec2& to, Rgb colour) {
  constexpr double kLongest = 1e5;
  const double length = (to - from).norm();
  if (!(length < kLongest)) return;
  const int steps = 1 + static_cast<int>(1.5 * length);
  // A large picture is shown shrunk, in which a thin line would fade.
  const int dot = 1 + std::max(picture.width, picture.height) / 750;
  for (int step = 0; step <= steps; ++step) {
    for (int k = 0; k < dot * dot; ++k)
      paint(
          picture,
          (from + (to - from) * step / steps).array() + Eigen::Array2i(k % dot, k / dot).cast<double>() + 1 - dot / 2.0,
          colour);
  }
}

void draw_arrow(ColourImage& picture, const Vec2& from, const Vec2& to, Rgb colour) {
  draw_line(picture, from, to, colour);
  for (const double angle : {-0.5, 0.5})
    draw_line(picture, to, to + Eigen::Rotation2Dd(angle) * Vec2(0.3 * (from - to)), colour);
}

void draw_ring(ColourImage& picture, const Vec2& centre, double radius, Rgb colour) {
  constexpr int kSides = 48;
  const auto corner = [&](int k) { return Vec2(centre + Eigen::Rotation2Dd(2 * kPi * k / kSides) * Vec2(radius, 0)); };
  for (int k = 0; k < kSides; ++k) draw_line(picture, corner(k), corner(k + 1), colour);
}

double round_step(double most) {
  const double power = std::pow(10, std::floor(std::log10(std::max(most, 1e-9))));
  return power * (most >= 5 * power ? 5 : most >= 2 * power ? 2 : 1);
}

void draw_text(ColourImage& picture, const Vec2& pixel, std::string text, Rgb colour, const Vec2& anchor) {
  struct Vertex {
    float x, y, z, colour;
  };
  constexpr std::size_t kMostStrokes = 32;  // of one letter
  std::ranges::replace_if(
      text, [](char c) { return c < ' ' || c > '~'; }, '?');
  std::vector<std::array<Vertex, 4>> strokes(kMostStrokes * text.size());
  strokes.resize(stb_easy_font_print(0, 0, text.data(), nullptr, strokes.data(),
                                     static_cast<int>(strokes.size() * sizeof strokes[0])));
  const int dot = 1 + std::max(picture.width, picture.height) / 500;
  const Vec2 size(stb_easy_font_width(text.data()), stb_easy_font_height(text.data()));
  const Vec2 corner =
      (pixel - dot * anchor.cwiseProduct(size)).cwiseMin(Vec2(picture.width, picture.height) - dot * size).cwiseMax(0);
  for (const int edge : {1, 0}) {
    for (const auto& [first, right, last, below] : strokes) {
      for (int y = dot * static_cast<int>(first.y) - edge; y < dot * static_cast<int>(last.y) + edge; ++y) {
        for (int x = dot * static_cast<int>(first.x) - edge; x < dot * static_cast<int>(last.x) + edge; ++x)
          paint(picture, corner + Vec2(x, y), edge == 0 ? colour : Rgb{});
      }
    }
  }
}

}  // namespace rayfit
