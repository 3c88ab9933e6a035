#pragma once

#include "core/scene/scene.h"
#include "core/tracking/track.h"

// A pose that smoothing moves far becomes doubtful. Neither kind reaches across frames in which an object is lost.
namespace rayfit {

/// A local parabola through each pose and its trusted neighbours, with weights of width `sigma` in frames.
/// It reads from `raw` as it is asked, and is quickest in the frames' order.
Track smoothed(Track raw, double sigma, std::span<const Object> objects);

/// A zero-lag low-pass filter, with `cutoff` in cycles a frame.
Track low_passed(const Track& raw, double cutoff, std::span<const Object> objects);

}  // namespace rayfit
