#pragma once

#include "core/image/survey.h"

namespace rayfit {

/// An object's bone, for pictures: its own mesh, or else a closed one through its voxels. Large volumes are averaged
/// down first, so the count of triangles is bounded. What the survey leaves out, this does too.
std::shared_ptr<const Mesh> surface_of(const Volume& volume, const Survey& survey);

/// The outside of a segmented bone: of all the voxels that are not empty, to about half of one.
Mesh outside_of(const Volume& masked);

}  // namespace rayfit
