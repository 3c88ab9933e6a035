#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/geometry/rigid.h"
#include "core/io/files.h"

namespace rayfit {

struct LandmarkSet {
  std::map<std::string, Vec3> points;  ///< by label
  bool in_pixels = false;              ///< (u, v, 0) rather than LPS mm
  Warnings warnings;
};

/// 3D Slicer's .mrk.json or .fcsv, or a table of label, x, y, z (LPS mm) or label, u, v. Told apart by content.
LandmarkSet parse_landmarks(std::string_view text);
LandmarkSet read_landmarks(const Path& file);

}  // namespace rayfit
