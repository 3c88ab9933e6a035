#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

// The vectorised loops that draw screws and compare them with an X-ray. They run on the host with either back end.
namespace rayfit::cpu {

/// Some rows of a larger image.
template <class Value>
struct Rows {
  Value* first = nullptr;
  std::ptrdiff_t stride = 0;
  int width = 0;
  int height = 0;

  Value* operator[](int y) const { return first + y * stride; }
};

template <class Value>
struct GradientRows {
  Rows<Value> x;
  Rows<Value> y;
};

/// A value that changes evenly over the pixels.
struct Ramp {
  float first;
  float per_column;
  float per_row;
};

/// A view's rays in the frame of a frustum, whose axis runs along z from the origin.
struct FrustumRays {
  int column = 0;  ///< from which the ramps count
  int row = 0;
  std::array<Ramp, 3> origin{};
  std::array<Ramp, 3> direction{};
  float length = 0;
  float squared_radius = 0;  ///< at the origin
  float growth = 0;          ///< of that, for each mm
  float weight = 0;          ///< of a path

  std::array<float, 2> from{};  ///< its ends, in pixels
  std::array<float, 2> to{};
  std::array<float, 2> margin{};  ///< around the line between them, beyond which no ray meets it

  /// The first and the last column that it may cover in these rows. The last is the lower if there are none.
  [[nodiscard]] std::array<int, 2> columns_in(int first_row, int last_row) const {
    const float rise = to[1] - from[1] + std::copysign(1e-3F, to[1] - from[1]);
    const float at_first = (static_cast<float>(first_row) - margin[1] - from[1]) / rise;
    const float at_last = (static_cast<float>(last_row) + margin[1] - from[1]) / rise;
    const float low = std::max(std::min(at_first, at_last), 0.0F);
    const float high = std::min(std::max(at_first, at_last), 1.0F);
    if (low > high) return {0, -1};
    const float one = from[0] + low * (to[0] - from[0]);
    const float other = from[0] + high * (to[0] - from[0]);
    return {static_cast<int>(std::min(one, other) - margin[0]), static_cast<int>(std::max(one, other) + margin[0])};
  }
};

/// Adds `sign` times each ray's weighted path. `path` begins at pixel (left, top).
void add_frustum(const FrustumRays& rays, float sign, int left, int top, const Rows<float>& path);

/// Turns each path p into `scale` times a Padé form of 1 - exp(-opacity p).
void saturate_paths(const Rows<float>& path, float opacity, float scale);

/// The blurred gradients of `drawn`, which has two more pixels on each side, times a factor for each pixel.
void blurred_gradients(const Rows<const float>& drawn, const Rows<const float>& factor, const GradientRows<float>& out);

/// The Cauchy loss of `seen - drawn`, less that of `before`.
double cauchy_change(const GradientRows<const float>& seen, const GradientRows<const float>& drawn,
                     const GradientRows<const float>& before, float scale);

double dot_of(const GradientRows<const float>& one, const GradientRows<const float>& other);

}  // namespace rayfit::cpu
