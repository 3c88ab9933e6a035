#pragma once

#include <stop_token>

#include "core/studies/case_track.h"

namespace rayfit {

/// Refuses, before any work, a name that is no .mp4's or is another video's.
void check_movie(const Path& file, const std::vector<Path>& inputs);

/// The trial's views side by side, under each object's edges: in its own colour where it is trusted, and otherwise red.
/// Returns false, having written nothing, if it was stopped.
bool write_track_movie(const Path& file, const Track& track, const Scene& scene, const CaseFrames& frames,
                       Device& device, const std::stop_token& stop);

}  // namespace rayfit
