#pragma once

#include <cstdint>

#include "core/base/image.h"

namespace rayfit {

using Mask = Raster<std::uint8_t>;

/// Tells the patient from the couch, seen along the scanner's axis. `occupied` counts, for each cell, the slices in
/// which it holds matter. Returns 1 for the cells to keep: all of them if no body stands out.
///
/// A couch or head rest is a shell that runs the length of the scan, so from this side it is made of thin lines,
/// whereas even a hollow skull is a blob.
Mask body_footprint(const Raster<int>& occupied, double cell_mm);

}  // namespace rayfit
