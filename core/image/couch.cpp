#include "core/image/couch.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace rayfit {
namespace {

/// Spreads `value`, which is 0 or 1, by `radius` cells along both axes.
Mask spread(const Mask& mask, int radius, std::uint8_t value) {
  const auto spread_line = [value](const std::uint8_t* from, int count, std::uint8_t* to) {
    for (int i = 0; i < count; ++i) to[i] = from[i] == value ? value : to[i];
  };
  Mask across = mask;
  for (int step = 1; step <= radius; ++step) {
    for (int y = 0; y < mask.height && step < mask.width; ++y) {
      spread_line(mask.row(y), mask.width - step, across.row(y) + step);
      spread_line(mask.row(y) + step, mask.width - step, across.row(y));
    }
  }
  Mask both = across;
  for (int step = 1; step <= radius && step < mask.height; ++step) {
    spread_line(across.row(0), mask.width * (mask.height - step), both.row(step));
    spread_line(across.row(step), mask.width * (mask.height - step), both.row(0));
  }
  return both;
}

/// Sets every cell that cannot be reached from the border through empty ones.
Mask fill_holes(const Mask& mask) {
  Mask filled(mask.width, mask.height, 1);
  std::vector<std::pair<int, int>> open;
  const auto reach = [&](int x, int y) {
    if (x < 0 || y < 0 || x >= mask.width || y >= mask.height || mask(x, y) != 0 || filled(x, y) == 0) return;
    filled(x, y) = 0;
    open.emplace_back(x, y);
  };
  for (int x = 0; x < mask.width; ++x) {
    reach(x, 0);
    reach(x, mask.height - 1);
  }
  for (int y = 0; y < mask.height; ++y) {
    reach(0, y);
    reach(mask.width - 1, y);
  }
  while (!open.empty()) {
    const auto [x, y] = open.back();
    open.pop_back();
    reach(x - 1, y);
    reach(x + 1, y);
    reach(x, y - 1);
    reach(x, y + 1);
  }
  return filled;
}

}  // namespace

Mask body_footprint(const Raster<int>& occupied, double cell_mm) {
  constexpr double kThickestShellMm = 14;
  constexpr double kLeastKeptShare = 0.6;
  const int radius = std::max(1, static_cast<int>(std::lround(kThickestShellMm / 2 / cell_mm)));
  Mask body(occupied.width, occupied.height);
  std::ranges::transform(occupied.pixels, body.pixels.begin(), [](int count) { return count > 0 ? 1 : 0; });
  body = fill_holes(spread(spread(body, radius, 0), radius + 1, 1));

  double total = 0;
  double kept = 0;
  for (std::size_t i = 0; i < body.pixels.size(); ++i) {
    total += occupied.pixels[i];
    kept += occupied.pixels[i] * body.pixels[i];
  }
  return kept >= kLeastKeptShare * total ? body : Mask(occupied.width, occupied.height, 1);
}

}  // namespace rayfit
