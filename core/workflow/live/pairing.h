#pragma once

#include <deque>

#include "core/workflow/live/stream.h"

namespace rayfit {

/// An image of one view, and what tells which others belong with it.
struct KeyedImage {
  StreamImage image;
  std::string key;
  double time = 0;                     ///< the frame's, if this image completes it
  std::optional<double> exposed;       ///< in seconds, by a header
  std::optional<std::uint64_t> stamp;  ///< by a message
};

/// Gathers the views' images into frames. Those with one key belong together. So do those that were exposed within a
/// moment, if that is much shorter than the time from one frame to the next.
class Pairing {
 public:
  Pairing(std::vector<std::string> view_names, std::function<void(const Diagnostic&)> on_warning)
      : names_(std::move(view_names)), on_warning_(std::move(on_warning)), views_(names_.size()) {}

  /// Returns the frame, once this completes one. Each view keeps only its last few images meanwhile.
  /// Throws InputError if several views bring the key of the last frame again, as they could then be a frame apart.
  std::optional<StreamFrame> add(std::size_t view, KeyedImage image);

 private:
  struct Waiting : KeyedImage {
    double slack_seconds = 0;  ///< how far from it another view's exposure may lie
  };
  struct Queue {
    std::deque<Waiting> waiting;
    double last_exposed = -HUGE_VAL;
  };

  std::vector<std::string> names_;
  std::function<void(const Diagnostic&)> on_warning_;
  std::vector<Queue> views_;
  std::optional<std::string> last_key_;
};

}  // namespace rayfit
