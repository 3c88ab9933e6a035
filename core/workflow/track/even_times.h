#pragma once

#include "core/workflow/track/case_track.h"

namespace rayfit {

/// A filter takes its samples to be evenly spaced, so this has a frame for each of the `ticks`. A straight path fills a
/// short gap of frames that were dropped or never tried; in a longer one the object is lost. It refers to `objects`.
Track evenly_timed(const Track& track, const CaseFrames& frames, std::span<const Object> objects);

}  // namespace rayfit
