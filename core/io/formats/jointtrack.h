#pragma once

#include "core/io/calibration.h"

namespace rayfit {

/// By its first word.
bool is_jointtrack_calibration(std::string_view text);
/// The source is the world's origin, x points right, y up, and the beam runs towards negative z.
Calibrator parse_jointtrack_calibration(std::string_view text);

/// `world_from_mesh` for each frame of a .jts or .jtak file; none where it was not fitted.
std::vector<std::optional<Rigid>> parse_jts(std::string_view text);

std::string jts_header();
std::string format_jts_line(const std::optional<Rigid>& pose);

}  // namespace rayfit
