#pragma once

#include "core/base/image.h"
#include "core/geometry/camera.h"
#include "core/image/volume.h"

namespace rayfit {

/// The box around the voxels above 0, in the volume's frame.
Eigen::AlignedBox3d occupied_box(const Volume& mask);

/// 1 where a ray meets a voxel above 0, or passes within `margin_mm` of one.
Image silhouette(const Volume& mask, const Rigid& world_from_volume, const Camera& camera, double margin_mm = 0);

}  // namespace rayfit
