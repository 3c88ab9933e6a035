#pragma once

#include <vector>

#include "core/backend/device.h"
#include "core/geometry/camera.h"

namespace rayfit {

/// A grid of voxels in the world.
struct PlacedGrid {
  Affine voxel_from_world;
  Mat3 gram;  ///< the products of the steps between voxels, in mm²
  Size3 size;
};

/// The twelve numbers by which a device differentiates; see `kRayMotions`.
using RayMotion = Eigen::Matrix<double, kRayMotions, 1>;

/// For rays whose points move by `velocity (p, 1)`, with p in voxels, in a shot along `axis`.
RayMotion ray_motion(const Mat34& velocity, const Size3& size, int axis);

/// The rays through a window, marching along the axis that suits its middle.
Shot make_shot(const Camera& camera, const PlacedGrid& grid, const Window& window);

/// The passes that draw the camera's whole image: one, or one for each axis if the fan is too wide for that.
std::vector<RenderPass> make_passes(const Camera& camera, const PlacedGrid& grid, const DeviceVolume& volume);

/// The box around the projection of a grid of `size` voxels. It is unbounded if the grid reaches behind the source.
Eigen::AlignedBox2d projected_box(const Camera& camera, const Affine& world_from_voxel, const Size3& size);

/// The whole patches of the camera's image that a box touches, with their border.
Window patch_window(const Camera& camera, const Eigen::AlignedBox2d& box);

}  // namespace rayfit
