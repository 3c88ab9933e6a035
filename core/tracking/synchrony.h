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

/// How far each object moves to the frame before or after, whichever is more. It is no number if neither shows it.
std::vector<double> moves_per_frame(const Track& track, int index, std::span<const Object> objects);

/// Refits a few frames in which something moves, with each view but the first a little out of step. `first` is the
/// scene of any frame.
std::vector<BetterOffset> better_offsets(const Track& track, const Scene& first, const FrameSource& source,
                                         const Settings& settings, const std::function<Engine&()>& engine);

}  // namespace rayfit
