#pragma once

#include "core/io/calibration.h"

namespace rayfit {

/// One projection of an RTK geometry file. RTK maps to mm on the detector, so the pixels come from the image's
/// own header or, for an image with none, from its pixel spacing about its middle.
Calibrator parse_rtk_geometry(std::string_view xml, std::optional<int> index);

}  // namespace rayfit
