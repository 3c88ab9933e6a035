#pragma once

#include "core/io/calibration.h"

namespace rayfit {

/// By its first word.
bool is_jointtrack_calibration(std::string_view text);
/// The source is the world's origin, x points right, y up, and the beam runs towards negative z.
/// That holds for the first camera. `index` picks one of a biplane calibration's two.
Calibrator parse_jointtrack_calibration(std::string_view text, std::optional<int> index);

/// Whether JointTrack could show poses in this camera's world.
bool is_jointtrack_camera(const Camera& camera);

/// By its first word: a .jts, .jtak or .jtap, under whatever name.
bool is_jointtrack_poses(std::string_view text);

/// `world_from_mesh` for each frame of such a file; none where it was not fitted.
std::vector<std::optional<Rigid>> parse_jts(std::string_view text);

std::string jts_header();
std::string format_jts_line(const std::optional<Rigid>& pose);

}  // namespace rayfit
