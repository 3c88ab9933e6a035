#pragma once

#include "core/geometry/mesh.h"
#include "core/image/volume.h"

namespace rayfit {

/// A closed mesh as a few million voxels, each holding the share of it that is inside. Metal is solid, and bone has a
/// dense cortex around a lighter core. Its shells may overlap and face either way. One that lies wholly within others
/// and faces against them is a cavity.
Volume fill_mesh(const Mesh& mesh, Material material);

}  // namespace rayfit
