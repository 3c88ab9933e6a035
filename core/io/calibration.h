#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/geometry/camera.h"
#include "core/io/pixels/stack.h"

namespace rayfit {

/// The frame that a calibration's format fixes as the world, if it does.
enum class World { own, patient, room };

/// A camera, and where it came from.
struct Calibration {
  Camera camera;
  World world = World::own;
  bool side_is_known = true;  ///< false for a bare matrix, whose sign is free
  std::optional<Vec2> pixel_spacing_mm;
  std::vector<std::string> origins;  ///< one line for each number that was read or assumed
};

/// What a calibration may need to know of its image.
struct Detector {
  int width = 0;
  int height = 0;
  int frame = 0;
  bool is_one_of_several = false;        ///< frames
  std::optional<Vec2> pixel_spacing_mm;  ///< as the case gives it
  std::optional<VoxelFrame> physical_frame;
};

/// `K [R | t]`.
inline Mat34 compose_projection(const Mat3& intrinsics, const Mat3& rotation, const Vec3& translation) {
  Mat34 camera_from_world;
  camera_from_world << rotation, translation;
  return intrinsics * camera_from_world;
}

}  // namespace rayfit
