#pragma once

#include "core/geometry/mesh.h"
#include "core/image/volume.h"

// Wires and needles are far thinner than they are long, which a mesh's usual voxels would blur or break up.
namespace rayfit {

/// A metal mesh as voxels along its own main axes, for images whose pixels are this wide.
Volume fill_tool(Mesh mesh, double pixel_mm);

/// The path from which on a pixel belongs to its mask, so that its thinnest part still has one.
double least_tool_mask_mm(const Volume& tool);

}  // namespace rayfit
