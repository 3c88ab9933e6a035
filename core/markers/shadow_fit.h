#pragma once

#include <span>

#include "core/base/image.h"
#include "core/geometry/rigid.h"

// All lengths here are in pixels.
namespace rayfit {

struct Shadow {
  Vec2 centre;
  double error = 0;  ///< the centre's standard deviation in its worse direction
  double length = 0;
};

struct ShadowOptions {
  double width = 0;  ///< of a marker
  double length = 0;
  double reach = 0;               ///< of the patch around the first shadow
  bool are_run_together = false;  ///< then the shadows stay near where they begin, and alike in size
};

/// Fits a bright, elliptical Gaussian from each of these pixels. The background may hold a straight edge or a wire.
std::vector<Shadow> fit_shadows(const Image& attenuation, std::span<const Vec2> pixels, const ShadowOptions& options);

}  // namespace rayfit
