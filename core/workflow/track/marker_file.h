#pragma once

#include "core/io/output.h"
#include "core/tracking/track.h"

namespace rayfit {

inline Path marker_file(const Path& folder) { return folder / "markers.csv"; }
bool has_markers_to_check(const Scene& scene);

/// For each frame in which an object's markers were found: the pose that they give, against the track's.
void write_marker_file(Outputs& outputs, const Path& folder, const Track& track, const Scene& scene);

}  // namespace rayfit
