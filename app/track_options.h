#pragma once

#include "app/command.h"
#include "core/workflow/track/track_outputs.h"

namespace rayfit::app {

/// The flags that `track` and `kinematics` share.
struct TrackOptions {
  void declare(Options& options);
  /// The case, with the flags laid over its `trial`.
  [[nodiscard]] Case read() const;

  Path file;
  Path folder;
  OutputOptions outputs;
  std::optional<double> frame_rate_hz;
  std::optional<int> first;
  std::optional<int> last;
};

}  // namespace rayfit::app
