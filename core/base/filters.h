#pragma once

#include "core/base/image.h"

namespace rayfit {

/// The same field in another number of pixels, through a Gaussian of `sigma` new pixels. Edges are repeated.
Image resample(const Image& image, int width, int height, double sigma);

inline Image blur(const Image& image, double sigma) { return resample(image, image.width, image.height, sigma); }

/// The length of the Sobel vector; 0 on the border.
Image gradient_magnitude(const Image& image);

Image crop(const Image& image, int left, int top, int width, int height);

/// The image with its columns reversed.
Image mirrored(const Image& image);

struct ValueRange {
  float low = 0;
  float high = 0;

  /// Where a value lies, from 0 to 1.
  [[nodiscard]] float place(float value) const;
};

/// A few thousand of the pixels, evenly spread.
std::vector<float> sample_pixels(const Image& image);

/// The range of the values, less the share `tail` at each end.
ValueRange value_range(const Image& image, double tail);
ValueRange extremes_of(const Image& image);

}  // namespace rayfit
