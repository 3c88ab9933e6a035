#pragma once

#include <vector>

#include "core/scene/scene.h"

namespace rayfit {

/// Where a track's frames come from. Several threads read from it at once.
class FrameSource {
 public:
  FrameSource() = default;
  FrameSource(const FrameSource&) = delete;
  FrameSource& operator=(const FrameSource&) = delete;
  virtual ~FrameSource() = default;

  /// Of all views of one frame.
  [[nodiscard]] virtual std::size_t pixels() const = 0;
  /// Throws InputError if this frame cannot be read.
  [[nodiscard]] virtual std::vector<View> read(int frame) const = 0;
};

}  // namespace rayfit
