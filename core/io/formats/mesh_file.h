#pragma once

#include "core/geometry/mesh.h"
#include "core/io/files.h"

namespace rayfit {

/// By its extension.
bool is_mesh_file(const Path& file);

/// A closed surface in mm from STL, PLY or OBJ; in LPS if the file says that it is RAS. Small holes are capped.
Mesh read_mesh(const Path& file, Warnings& warnings);

/// A binary PLY file. With `distances`, each vertex has its `distance_mm` and one of the `colours`.
std::string format_ply(const Mesh& mesh, std::span<const float> distances = {},
                       std::span<const std::array<std::uint8_t, 3>> colours = {});

}  // namespace rayfit
