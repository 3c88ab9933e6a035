#pragma once

#include "core/case/case.h"
#include "core/io/calibration.h"
#include "core/io/xray_file.h"

namespace rayfit {

/// The camera that a view asks for, in whichever form. `image` is null for a view that has only a size.
Calibration view_calibration(const ViewEntry& view, const XrayFile* image, Detector detector);

}  // namespace rayfit
