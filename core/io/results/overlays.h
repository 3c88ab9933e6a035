#pragma once

#include "core/io/results/result_json.h"

namespace rayfit {

/// One view's PNG files.
struct Overlays {
  std::string before;
  std::string after;
};

/// Each X-ray, with any distortion undone, under the objects' edges at the start and as they were found. The second
/// also shows their points, and where a rigid pose does not fit.
std::vector<Overlays> draw_overlays(const Result& result, Device& device, int longest_side);

/// A misfit's arrows are this many times as long as the moves that they show.
inline constexpr double kMisfitArrowScale = 4;

}  // namespace rayfit
