#pragma once

#include <map>

#include "core/calibration/plate.h"
#include "core/geometry/camera.h"

namespace rayfit {

struct CubeFit {
  Camera camera;
  std::vector<SpotResidual> residuals;
};

/// The camera that shows `beads`, which lie in the world, where the image has them. `clicks` holds the pixels of four
/// or more, by their index; they may be off by about a bead's width. The image may be mirrored.
/// Throws InputError if it shows no such beads.
CubeFit fit_cube(const Image& image, std::span<const Vec3> beads, const std::map<int, Vec2>& clicks);

}  // namespace rayfit
