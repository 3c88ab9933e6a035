#pragma once

#include "core/registration/engine.h"
#include "core/tracking/frame_source.h"
#include "core/tracking/track.h"

namespace rayfit {

/// A view whose frames fit the others' better if they are taken some frames later.
struct BetterOffset {
  std::size_t view = 0;
  int frames = 0;   ///< negative for earlier
  double gain = 0;  ///< the share by which the score rises
};

/// If the views often disagree, refits a few of those frames with each view but the first a little out of step.
std::vector<BetterOffset> better_offsets(const Track& track, std::span<const Object> objects, const FrameSource& source,
                                         const Settings& settings, const std::function<Engine&()>& engine);

}  // namespace rayfit
