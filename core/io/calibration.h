#pragma once

#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/names.h"
#include "core/geometry/slot.h"
#include "core/io/pixels/stack.h"

namespace rayfit {

/// The frame that a calibration's format fixes as the world, if it does.
enum class World { own, patient, room, scanner };

/// Angles and lengths that a machine reads out jitter by a tenth, and angles wrap at 360.
struct Readout {
  double value = 0;
  bool is_angle = false;

  [[nodiscard]] bool differs_from(double other) const {
    return std::abs(is_angle ? std::remainder(value - other, 360) : value - other) > 0.25;
  }
};

/// By the tags' names.
using TablePosition = std::map<std::string, Readout>;

inline constexpr std::string_view kAssumed = "assumed: ";

/// A camera, and where it came from.
struct Calibration {
  Camera camera;
  World world = World::own;
  bool side_is_known = true;  ///< false for a bare matrix, whose sign is free
  std::optional<Vec2> pixel_spacing_mm;
  std::vector<std::string> origins;  ///< one line for each number that was read, or else `kAssumed`
  Warnings warnings;
  bool is_from_header = false;
  TablePosition table;
  std::vector<std::string> conflicts;  ///< within the header; with any, no pose is trusted
  std::optional<SlotGeometry> slot;
};

/// What a calibration may need to know of its image.
struct Detector {
  int width = 0;
  int height = 0;
  int frame = 0;
  int frame_in_file = 0;  ///< 0 where each frame has a file of its own
  int frames = 1;
  std::optional<Vec2> pixel_spacing_mm;  ///< as the case gives it
  std::optional<VoxelFrame> physical_frame;
  Warnings frame_warnings;  ///< for a calibration that uses that frame
};

/// Where a program that wrote 11 DLT coefficients had its first pixel. MATLAB's programs count from 1.
enum class DltOrigin { bottom_left, top_left, bottom_left_from_1, top_left_from_1 };
template <>
struct Names<DltOrigin> {
  static constexpr std::array values{"bottom-left", "top-left", "bottom-left-from-1", "top-left-from-1"};
};

/// A calibration file once it is parsed, which may give each frame its own camera.
using Calibrator = std::function<Calibration(const Detector&)>;

/// `K [R | t]`.
inline Mat34 compose_projection(const Mat3& intrinsics, const Mat3& rotation, const Vec3& translation) {
  Mat34 camera_from_world;
  camera_from_world << rotation, translation;
  return intrinsics * camera_from_world;
}

}  // namespace rayfit
