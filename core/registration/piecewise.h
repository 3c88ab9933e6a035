#pragma once

#include "core/registration/registration.h"

namespace rayfit {

/// A piece starts where its neighbours put it, and no joint between them gives by more than this.
inline constexpr double kConstrainedMm = 8;
inline constexpr double kConstrainedDegrees = 15;

/// Piecewise rigid registration, with known cameras. An object that was cut out of a CT is found by way of the whole of
/// that: the whole is matched and deformed first, the piece starts where that puts it, and the rest of the CT is drawn
/// around it. A piece that has left its place in the whole, as a bone across a joint does, is sought alone by its own
/// plan.
Outcome register_piecewise(const RunContext& context, const Scene& scene, const std::vector<Plan>& plans);

/// The whole CT without the voxels that the pieces hold.
Volume rest_of(const Volume& whole, std::span<const Volume* const> pieces);

/// Where pieces of one CT were all given the same points, each point or path stays only with the piece nearest to it.
/// Returns whether there were any.
bool share_out_points(std::span<Object> objects);

}  // namespace rayfit
