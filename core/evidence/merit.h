#pragma once

#include <algorithm>
#include <cmath>

namespace rayfit {

/// What poses are compared by. With no parallax a pose nearer the source covers more patches, and so scores more by
/// chance.
inline double merit_of(double score, double coverage, bool has_parallax) {
  constexpr double kFewPatches = 6;
  return has_parallax ? score : score / std::sqrt(std::max(0.0, coverage) + kFewPatches);
}

}  // namespace rayfit
