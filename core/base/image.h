#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace rayfit {

/// Pixels by rows, from the top left as stored.
template <class Pixel>
struct Raster {
  int width = 0;
  int height = 0;
  std::vector<Pixel> pixels;

  Raster() = default;
  Raster(int columns, int rows, const Pixel& fill = {})
      : width(columns), height(rows), pixels(static_cast<std::size_t>(columns) * rows, fill) {}
  Raster(int columns, int rows, std::span<const Pixel> values)
      : width(columns), height(rows), pixels(values.begin(), values.end()) {}

  [[nodiscard]] bool empty() const { return pixels.empty(); }
  [[nodiscard]] const Pixel* row(int y) const { return pixels.data() + static_cast<std::size_t>(y) * width; }
  Pixel* row(int y) { return pixels.data() + static_cast<std::size_t>(y) * width; }
  const Pixel& operator()(int x, int y) const { return row(y)[x]; }
  Pixel& operator()(int x, int y) { return row(y)[x]; }
};

struct Rgb {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;
};

using Image = Raster<float>;
using ColourImage = Raster<Rgb>;

}  // namespace rayfit
