#pragma once

#include "core/io/calibration.h"

namespace rayfit {

/// MayaCam 1 or 2, Plastimatch, RTK, or the twelve numbers of a 3x4 matrix, told apart by their content.
/// `index` picks one of an RTK file's projections; without it the image's frame does.
Calibrator parse_calibration(std::string_view text, std::optional<int> index);

}  // namespace rayfit
