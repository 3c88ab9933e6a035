#include "core/geometry/shot.h"

#include <algorithm>
#include <cmath>

namespace rayfit {
namespace {

constexpr double kUnbounded = 1e6;

Shot make_shot_along(int axis, const Camera& camera, const Affine& voxel_from_world, const Window& window) {
  const Size3 order = marching_order(axis);
  const auto ordered = [&](const Vec3& v) {
    return Float3{static_cast<float>(v[order[0]]), static_cast<float>(v[order[1]]), static_cast<float>(v[order[2]])};
  };
  const auto dot = [](const Vec3& a, const Vec3& b) { return static_cast<float>(a.dot(b)); };
  const Vec3 corner = camera.ray({window.left, window.top});
  const Vec3 across = camera.ray_from_pixel().col(0);
  const Vec3 down = camera.ray_from_pixel().col(1);
  return {.source = ordered(voxel_from_world * camera.source()),
          .corner = ordered(voxel_from_world.linear() * corner),
          .per_column = ordered(voxel_from_world.linear() * across),
          .per_row = ordered(voxel_from_world.linear() * down),
          .squared_mm = {dot(corner, corner), 2 * dot(corner, across), 2 * dot(corner, down), dot(across, across),
                         2 * dot(across, down), dot(down, down)},
          .axis = axis,
          .width = window.width,
          .height = window.height,
          .left = window.left,
          .top = window.top};
}

}  // namespace

Shot make_shot(const Camera& camera, const Affine& voxel_from_world, const Window& window) {
  const Vec2 middle(window.left + (window.width - 1) / 2.0, window.top + (window.height - 1) / 2.0);
  int axis = 0;
  (voxel_from_world.linear() * camera.ray(middle)).cwiseAbs().maxCoeff(&axis);
  return make_shot_along(axis, camera, voxel_from_world, window);
}

std::vector<RenderPass> make_passes(const Camera& camera, const Affine& voxel_from_world, const DeviceVolume& volume) {
  // A ray that moves further than this between planes starts to step over voxels.
  constexpr double kSteepest = 1.6;
  const Window whole{0, 0, camera.width(), camera.height()};
  const Shot shot = make_shot(camera, voxel_from_world, whole);
  const double heading = (voxel_from_world.linear() * camera.ray(camera.middle()))[shot.axis] > 0 ? 1 : -1;
  bool narrow = true;
  for (const int v : {0, camera.height() - 1}) {
    for (const int u : {0, camera.width() - 1}) {
      const Vec3 direction = voxel_from_world.linear() * camera.ray({u, v});
      narrow = narrow && direction.cwiseAbs().maxCoeff() <= kSteepest * heading * direction[shot.axis];
    }
  }
  if (narrow) return {{&volume, shot, false}};
  std::vector<RenderPass> passes;
  for (const int axis : {0, 1, 2})
    passes.push_back({&volume, make_shot_along(axis, camera, voxel_from_world, whole), true});
  return passes;
}

Eigen::AlignedBox2d shadow_box(const Camera& camera, const Affine& world_from_voxel, const Size3& size) {
  const Mat34 pixel_from_voxel = camera.projection() * world_from_voxel.matrix();
  Eigen::AlignedBox2d box;
  int behind = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const Vec3 voxel((corner & 1) != 0 ? size[0] : -1, (corner & 2) != 0 ? size[1] : -1,
                     (corner & 4) != 0 ? size[2] : -1);
    const Vec3 pixel = pixel_from_voxel.leftCols<3>() * voxel + pixel_from_voxel.col(3);
    if (pixel.z() > 1e-3) {
      box.extend(pixel.hnormalized().cwiseMax(-kUnbounded).cwiseMin(kUnbounded));
    } else {
      ++behind;
    }
  }
  if (behind == 0 || behind == 8) return box;
  return {Vec2::Constant(-kUnbounded), Vec2::Constant(kUnbounded)};
}

Window patch_window(const Camera& camera, const Eigen::AlignedBox2d& box) {
  if (box.isEmpty()) return {};
  const auto patch = [](double pixel, int pixels) {
    return std::clamp(static_cast<int>(std::floor(pixel / kPatch)), 0, patches_across(pixels));
  };
  const int left = patch(box.min().x() - 1, camera.width());
  const int top = patch(box.min().y() - 1, camera.height());
  const int right = patch(box.max().x() + kPatch, camera.width());
  const int bottom = patch(box.max().y() + kPatch, camera.height());
  if (left >= right || top >= bottom) return {};
  return {kPatch * left, kPatch * top, pixels_across(right - left), pixels_across(bottom - top)};
}

}  // namespace rayfit
