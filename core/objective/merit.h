#pragma once

#include <algorithm>
#include <cmath>

namespace rayfit {

/// What poses are compared by. In one view a pose nearer the source covers more patches, and so scores more by chance.
inline double merit_of(double score, double coverage, std::size_t views) {
  constexpr double kFewPatches = 6;
  return views == 1 ? score / std::sqrt(std::max(0.0, coverage) + kFewPatches) : score;
}

}  // namespace rayfit
