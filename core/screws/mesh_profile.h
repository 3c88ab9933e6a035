#pragma once

#include "core/image/volume.h"
#include "core/scene/screw.h"

namespace rayfit {

/// A screw with the outline that a filled mesh has about an axis from under its head to its tip. Threads count by their
/// area, and for the diameter by their crests. Throws InputError if that is not the mesh's axis.
Screw screw_of_mesh(const Volume& filled, const Segment& axis);

}  // namespace rayfit
