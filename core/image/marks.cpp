#include "core/image/marks.h"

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
  for (int step = 0; step <= steps; ++step) paint(picture, from + (to - from) * step / steps + Vec2(0.5, 0.5), colour);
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

void draw_number(ColourImage& picture, const Vec2& corner, std::size_t number, Rgb colour) {
  // Five rows of three dots: each octal digit is a row.
  constexpr std::array kDigits{075557U, 026227U, 071747U, 071317U, 055711U,
                               074717U, 074757U, 071122U, 075757U, 075717U};
  const int dot = 1 + std::max(picture.width, picture.height) / 350;
  int left = 0;
  for (const char digit : std::to_string(number)) {
    for (int y = 0; y < 5 * dot; ++y) {
      for (int x = 0; x < 3 * dot; ++x) {
        if ((kDigits[digit - '0'] >> (14 - 3 * (y / dot) - x / dot) & 1U) != 0)
          paint(picture, corner + Vec2(left + x, y), colour);
      }
    }
    left += 4 * dot;
  }
}

}  // namespace rayfit
