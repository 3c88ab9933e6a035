#pragma once

#include "core/image/volume.h"

namespace rayfit {

/// A closed, flat polygon in a volume's frame.
struct Contour {
  std::vector<Vec3> points;
  bool is_exclusive = false;  ///< it is meant to cancel what it overlaps
};

struct FilledContours {
  Volume mask;                 ///< 1 inside, on a part of the grid; no voxels if nothing is
  bool has_crossings = false;  ///< plain contours of one slice overlap in part
};

/// Fills contours on a volume's grid. A voxel is inside if its centre lies within an odd number of the contours of the
/// nearest plane, which is right for holes, keyholes and exclusive contours alike. Throws InputError for a contour that
/// is not parallel to the slices.
FilledContours fill_contours(std::span<const Contour> contours, const SliceGrid& grid);

}  // namespace rayfit
