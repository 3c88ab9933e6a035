#pragma once

#include "core/image/volume.h"
#include "core/io/dicom/series.h"

namespace rayfit {

/// Stacks the slices where their own positions put them. A gantry tilt becomes a shear; uneven or missing slices are
/// interpolated, and copies of a slice dropped, each with a warning. The values are rescaled but not yet measured.
/// `scanned` is as in `SliceGrid`.
Volume stack_slices(const Path& path, const Series& series, std::vector<double>& scanned, Warnings& warnings);

}  // namespace rayfit
