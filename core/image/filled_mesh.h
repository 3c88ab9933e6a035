#pragma once

#include "core/geometry/mesh.h"
#include "core/image/volume.h"

namespace rayfit {

/// A closed mesh as a few million voxels, each holding the share of it that is inside. Metal is solid, and bone has a
/// dense cortex around a lighter core. It may be inside out, and its parts may overlap.
Volume fill_mesh(const Mesh& mesh, Material material);

}  // namespace rayfit
