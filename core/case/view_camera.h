#pragma once

#include "core/io/calibration.h"
#include "core/io/json.h"
#include "core/io/xray_file.h"

namespace rayfit {

/// The camera that a case's view asks for: its `projection`, its `calibration` in any form, or its image's header.
/// `image` is null for a view that has only a size. Paths are relative to `folder`.
Calibration view_calibration(const JsonValue& view, const Path& folder, const XrayFile* image, Detector detector);

}  // namespace rayfit
