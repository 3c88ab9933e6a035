#pragma once

#include <optional>

#include "core/backend/physics.h"

namespace rayfit {

struct Exposure {
  double photons = 30000;  ///< for each pixel, in air; 0 for no noise
  double scatter = 0.3;    ///< about its ratio to the primary beam, behind 150 mm of water
  double blur_pixels = 0.7;
  int instruments = 0;        ///< wires and rods that are in no volume
  std::optional<double> kvp;  ///< with none, the beam has two energies
  double filter_mm = 6;       ///< of aluminium, with the tube's own
  /// The share of the image that the collimator covers, from the left, the top, the right and the bottom.
  std::array<double, 4> collimation{};
};

inline constexpr double kLeastKvp = 40;
inline constexpr double kMostKvp = 150;

enum class Substance { water, cortical_bone, aluminium, titanium, iron };

/// For each mm, from 10 to 150 keV.
double linear_attenuation(Substance substance, double kev);

/// Throws InputError for a value that no tube or detector has.
Beam make_beam(const Exposure& exposure, int width, int height, std::uint64_t seed);

}  // namespace rayfit
