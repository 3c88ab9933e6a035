#pragma once

#include <map>

#include "core/base/work_queue.h"
#include "core/objective/pyramid.h"
#include "core/tracking/frame_source.h"

namespace rayfit {

/// A frame that is ready to be registered, or the reason why it could not be read.
struct ReadyFrame {
  std::vector<View> views;
  SharedXrays xrays;
  std::string error;
};

/// Reads frames and puts them on the device ahead of their turn, on other threads and in bounded memory.
class FrameSupply {
 public:
  /// `device` may wait for one that is still starting. Frames are read meanwhile.
  FrameSupply(const FrameSource& source, std::function<Device&()> device);

  /// How many frames may wait to be taken.
  [[nodiscard]] int lead() const { return lead_; }
  /// Begins to read a frame, unless it has been asked for already.
  void request(int frame);
  /// Waits for it. A frame is kept until it is released.
  const ReadyFrame& get(int frame);
  void release(int frame) { frames_.erase(frame); }

 private:
  const FrameSource& source_;
  std::function<Device&()> device_;
  int lead_;
  std::map<int, std::shared_future<ReadyFrame>> frames_;
  WorkQueue uploaders_;
  WorkQueue readers_;
};

}  // namespace rayfit
