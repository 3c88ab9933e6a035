#pragma once

#include <deque>

#include "core/workflow/live/stream.h"

namespace rayfit {

/// Gathers the views' images into frames. Those with one key belong together, and no others.
class Pairing {
 public:
  Pairing(std::vector<std::string> view_names, std::function<void(const Diagnostic&)> on_warning)
      : names_(std::move(view_names)), on_warning_(std::move(on_warning)), waiting_(names_.size()) {}

  /// Returns the frame, once this completes one. Each view keeps only its last few images meanwhile.
  /// Throws InputError if several views bring the key of the last frame again, as they could then be a frame apart.
  std::optional<StreamFrame> add(std::size_t view, const std::string& key, double time, StreamImage image);

 private:
  struct Waiting {
    std::string key;
    StreamImage image;
  };

  std::vector<std::string> names_;
  std::function<void(const Diagnostic&)> on_warning_;
  std::vector<std::deque<Waiting>> waiting_;
  std::optional<std::string> last_key_;
};

}  // namespace rayfit
