#pragma once

#include <string>
#include <vector>

#include "core/geometry/rigid.h"

namespace rayfit {

struct Marker {
  std::string name;
  Vec3 place = Vec3::Zero();  ///< in the volume
  double error_mm = 0;        ///< that place's standard deviation on each axis
};

/// An object's implanted seeds or beads, all of one size.
struct Markers {
  std::vector<Marker> all;
  double diameter_mm = 1;
  double length_mm = 3;
  /// Then they give the pose, and may lie in an organ that has moved against the bone. Otherwise they check the bone's.
  bool are_followed = true;

  [[nodiscard]] bool give_pose() const { return are_followed && !all.empty(); }
};

}  // namespace rayfit
