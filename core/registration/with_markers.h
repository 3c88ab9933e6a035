#pragma once

#include "core/registration/registration.h"

namespace rayfit {

/// What the bones are registered as. Targets that move with markers are no bone's, whose match there the markers would
/// draw away.
Scene bones_alone(Scene scene);

/// Matches each object's markers near its bone, in an outcome that has no verdicts yet. Markers that are followed take
/// the pose over from the bone, and the others are evidence on it.
void add_markers(const RunContext& context, const Scene& scene, Outcome& outcome);

/// Whether every object follows its markers on from the frame before, so that no bone need be matched.
bool follows_markers_alone(const Scene& scene, std::span<const Plan> plans);
Outcome register_markers_alone(const RunContext& context, const Scene& scene);

}  // namespace rayfit
