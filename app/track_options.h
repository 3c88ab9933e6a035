#pragma once

#include "app/command.h"
#include "core/workflow/track/track_outputs.h"
#include "core/workflow/track/track_record.h"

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

/// Prints them, and gives the status for a track of such poses.
ExitStatus show_tallies(std::span<const Tally> tallies, const Measures& measures);

}  // namespace rayfit::app
