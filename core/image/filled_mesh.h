#pragma once

#include "core/geometry/mesh.h"
#include "core/image/volume.h"

namespace rayfit {

/// With which a mesh takes a few million voxels.
double usual_voxel_mm(const Mesh& mesh);

/// A closed mesh as voxels, each holding the share of it that is inside. Metal is solid, and bone has a dense cortex
/// around a lighter core. Its shells may overlap and face either way. One that lies wholly within others and faces
/// against them is a cavity.
Volume fill_mesh(const Mesh& mesh, Material material, double voxel_mm);
inline Volume fill_mesh(const Mesh& mesh, Material material) { return fill_mesh(mesh, material, usual_voxel_mm(mesh)); }

}  // namespace rayfit
