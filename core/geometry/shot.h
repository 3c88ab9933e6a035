#pragma once

#include <vector>

#include "core/backend/device.h"
#include "core/geometry/camera.h"

namespace rayfit {

/// A rectangle of pixels.
struct Window {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
};

/// The rays through a window, marching along the axis that suits its middle.
Shot make_shot(const Camera& camera, const Affine& voxel_from_world, const Window& window);

/// The passes that draw the camera's whole image: one, or one for each axis if the fan is too wide for that.
std::vector<RenderPass> make_passes(const Camera& camera, const Affine& voxel_from_world, const DeviceVolume& volume);

/// The box around the shadow of a grid of `size` voxels. It is unbounded if the grid reaches behind the source.
Eigen::AlignedBox2d shadow_box(const Camera& camera, const Affine& world_from_voxel, const Size3& size);

/// The whole patches of the camera's image that a box touches, with their border.
Window patch_window(const Camera& camera, const Eigen::AlignedBox2d& box);

}  // namespace rayfit
