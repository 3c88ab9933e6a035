#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/image/volume.h"
#include "core/io/json.h"

namespace rayfit {

/// The case that an Autoscoper trial (.cfg) describes, with its paths as the trial has them.
Json parse_autoscoper_trial(std::string_view text);

/// Autoscoper's frame for this volume, from ours; none if its voxel axes are sheared or left-handed.
std::optional<Rigid> autoscoper_from_volume(const Volume& volume);

/// What a .tra file does not record about itself.
struct TraUnits {
  double mm = 1;
  double degrees = 1;
};

/// For each frame and volume, `world_from_autoscoper`, or none where it was not tracked.
using TraPoses = std::vector<std::optional<Rigid>>;
std::vector<TraPoses> parse_tra(std::string_view text, const TraUnits& units = {});
/// One frame, as matrices by rows in mm.
std::string format_tra_line(const TraPoses& poses);

}  // namespace rayfit
