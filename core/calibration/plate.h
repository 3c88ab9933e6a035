#pragma once

#include "core/geometry/distortion.h"
#include "core/image/spots.h"

namespace rayfit {

/// A spot of a phantom, and where the fitted model has it.
struct SpotResidual {
  Vec2 pixel;
  Vec2 miss;  ///< from the model's place to the spot, in pixels
};

double root_mean_square(std::span<const SpotResidual> residuals);

struct PlateFit {
  Distortion distortion;
  std::vector<SpotResidual> residuals;
  double pitch_pixels = 0;
  double uncorrected_pixels = 0;  ///< the spots' root mean square distance from the nearest perfect lattice
  double covered_share = 0;       ///< of the image
};

/// Finds a hexagonal or square lattice of holes or beads, and the distortion that makes it perfect. The lattice's
/// middle keeps its place, size and turn. Throws InputError if the image shows no such plate.
PlateFit fit_plate(const Image& image);

}  // namespace rayfit
