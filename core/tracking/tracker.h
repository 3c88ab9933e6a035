#pragma once

#include <functional>
#include <stop_token>

#include "core/registration/engine.h"
#include "core/tracking/frame_source.h"
#include "core/tracking/schedule.h"

namespace rayfit {

struct TrackControl {
  std::stop_token stop;
  /// Hears, on the tracker's thread, of each frame that was registered, and of one that could not be read.
  std::function<void(int frame, const std::string& error)> on_frame;
};

/// Does the steps of a schedule that the sink does not hold yet, and returns the seconds that each stage took, summed
/// over all threads. `engine` may wait for a device that is still starting, and is called from several threads.
///
/// Following a frame is quick and needs the frame before it; judging is slow and needs no other. So the tracker follows
/// on as if each verdict were what it most likely is, while other threads judge behind it. If one turns out otherwise,
/// it goes back to that frame. The result is that of taking the frames one by one.
std::map<std::string, double> track(const Schedule& schedule, const FrameSource& source, TrackSink& sink,
                                    const std::function<Engine&()>& engine, const TrackControl& control);

}  // namespace rayfit
