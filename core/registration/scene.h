#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/geometry/camera.h"
#include "core/image/image.h"
#include "core/image/intensity.h"
#include "core/image/volume.h"

namespace rayfit {

enum class Role {
  sought,
  followed,  ///< sought around a start that a neighbouring frame predicts
  awaited,   ///< sought only around where it was last seen
  lost,      ///< sought everywhere, but without the slowest search
  held,      ///< only drawn in behind the others, if it has a start
};

struct Object {
  std::string name;
  std::shared_ptr<const Volume> volume;
  std::optional<Rigid> start;  ///< world_from_volume
  Role role = Role::sought;
};

struct DepthRange {
  double nearest = 400;
  double farthest = 1500;
};

struct View {
  std::string name;
  Camera camera;
  std::shared_ptr<const Image> image;
  std::shared_ptr<const Image> mask;  ///< optional; pixels that hold 0 are left out
  Intensity intensity;
  bool polarity_is_guess = false;  ///< then the fit decides
  bool log_is_guess = false;
  DepthRange depth;  ///< where to look for an object with no start, in mm from the source
};

/// What a registration works on, with every file read.
struct Scene {
  std::vector<Object> objects;
  std::vector<View> views;
};

}  // namespace rayfit
