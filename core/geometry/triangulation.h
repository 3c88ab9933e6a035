#pragma once

#include <optional>
#include <span>

#include "core/geometry/rigid.h"

namespace rayfit {

struct SightLine {
  Vec3 source;
  Vec3 direction;  ///< of length 1

  /// From the line to the point.
  [[nodiscard]] Vec3 offset_of(const Vec3& point) const {
    return point - source - direction * direction.dot(point - source);
  }
};

struct Crossing {
  Vec3 place;
  Mat3 covariance;
};

/// The likeliest place on all lines, each of which is off by its variance in either direction across it.
/// None if they are all but parallel, or would meet behind a source.
std::optional<Crossing> triangulate(std::span<const SightLine> lines, std::span<const double> variances);

}  // namespace rayfit
