#pragma once

#include <variant>
#include <vector>

#include "core/base/names.h"
#include "core/geometry/rigs.h"
#include "core/geometry/slot.h"
#include "core/io/calibration.h"
#include "core/io/source.h"

// The ways in which a case can state a view's camera. docs/formats.md explains each.
namespace rayfit {

enum class LengthUnit { mm, cm, m };

template <>
struct Names<LengthUnit> {
  static constexpr std::array values{"mm", "cm", "m"};
};

constexpr double millimetres_in(LengthUnit unit) { return std::array{1, 10, 1000}[static_cast<int>(unit)]; }

/// The image's DICOM header has it.
struct HeaderCamera {};

struct ProjectionMatrix {
  Mat34 pixel_from_world;
};

struct CalibrationFile {
  Source file;
  std::optional<int> index;  ///< in a file of several cameras
  LengthUnit unit = LengthUnit::mm;
  std::optional<DltOrigin> origin;
};

/// `K [R | t]`.
struct PinholeCamera {
  Mat3 intrinsics;
  Mat3 rotation;
  Vec3 translation;
};

struct DetectorVectors {
  Vec3 source;
  Vec3 detector_centre;
  Vec3 column_step;
  Vec3 row_step;
};

/// The parameters of nanodrr and DiffDRR, which are in RAS.
struct NanodrrCamera {
  double source_to_detector_mm = 0;
  Vec2 pixel_spacing_mm;
  Vec2 principal_offset_mm;
  Vec3 rotation_degrees;
  Vec3 translation;
  Vec3 isocentre;
  bool is_from_behind = false;
};

/// Known points, and the pixels that show them.
struct PointPairs {
  std::vector<Vec3> in_world;
  std::vector<Vec2> pixels;
};

using CameraEntry = std::variant<HeaderCamera, ProjectionMatrix, CalibrationFile, PinholeCamera, DetectorVectors,
                                 NanodrrCamera, PointPairs, CArmOverrides, SlotOverrides>;

}  // namespace rayfit
