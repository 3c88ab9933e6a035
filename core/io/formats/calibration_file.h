#pragma once

#include "core/io/calibration.h"

namespace rayfit {

/// MayaCam 1 or 2, JointTrack, Plastimatch, RTK, 11 DLT coefficients or the twelve numbers of a 3x4 matrix, told apart
/// by their content. `index` picks a column of DLT coefficients, or one of an RTK file's projections; without it the
/// image's frame does that.
Calibrator parse_calibration(std::string_view text, std::optional<int> index,
                             std::optional<DltOrigin> origin = std::nullopt);

/// A mirrored camera gets a negative focal length along its columns.
std::string format_mayacam(const Camera& camera);
std::string format_projection(const Camera& camera);

}  // namespace rayfit
