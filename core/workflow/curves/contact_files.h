#pragma once

#include "core/workflow/curves/measures.h"

namespace rayfit {

/// An SVG image with a map for each joint that has contact: the paths on its socket or plateau, over that one's
/// contour lines. Empty if there is none.
std::string contact_figure(const Measures& measures);

/// A binary PLY file of one surface, in its object's frame, with each vertex's `distance_mm` and a colour for that.
std::string format_distance_map(const Mesh& mesh, std::span<const float> distances);

}  // namespace rayfit
