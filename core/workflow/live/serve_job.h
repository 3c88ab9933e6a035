#pragma once

#include "core/io/igtl/server.h"
#include "core/workflow/live/stream.h"

namespace rayfit {

struct ServeRequest {
  igtl::Addresses addresses;
  bool ignores_checksums = false;
  Path watched;          ///< a folder that the frames come into; of several views, each has a subfolder of its name
  bool repeats = false;  ///< a case's own frames, once they have all been replayed
  Path folder;           ///< for poses.csv; by default `new_stream_folder`
  ToleranceOptions tolerance;
  bool sends_overlays = true;

  // These are called on several threads, but one at a time.
  std::function<void(const std::string& place, const Path& table)> on_listening;
  std::function<void(const Answer&)> on_answer;
  /// Each is told once, and again after a minute if it still holds.
  std::function<void(const Diagnostic&)> on_warning;
  /// By view. They are drawn only as often as leaves the answers their time.
  std::function<void(const std::vector<ColourImage>&)> on_overlays;
};

/// A name within `parent`, after the time, that nothing has yet.
Path new_stream_folder(const Path& parent = {});

/// Follows a case through frames that come over OpenIGTLink, into a folder, or from its own sequence at that one's
/// rate. It ends on a stop, or with that sequence. Returns whether every answer was trusted.
bool run_serve_job(Case input, const ServeRequest& request, VolumeCache& volumes, Engine& engine,
                   const std::stop_token& stop);

}  // namespace rayfit
