#pragma once

#include <stop_token>

#include "core/workflow/track/case_track.h"

namespace rayfit {

class Outputs;

/// The trial's views side by side, under each object's edges: in its own colour where it is trusted, and otherwise red.
/// Returns false, having written nothing, if it was stopped.
bool write_track_movie(Outputs& outputs, const Path& file, const Track& track, const Scene& scene,
                       const CaseFrames& frames, Device& device, const std::stop_token& stop);

}  // namespace rayfit
