#include "core/geometry/shot.h"

#include <algorithm>
#include <cmath>

namespace rayfit {
namespace {

constexpr double kUnbounded = 1e6;

Shot make_shot_along(int axis, const Camera& camera, const PlacedGrid& grid, const Window& window) {
  const Size3 order = marching_order(axis);
  const auto ordered = [&](const Vec3& v) {
    return Float3{static_cast<float>(v[order[0]]), static_cast<float>(v[order[1]]), static_cast<float>(v[order[2]])};
  };
  const auto gram = [&](int i, int j) { return static_cast<float>(grid.gram(order[i], order[j])); };
  const Vec2 first(window.left, window.top);
  Eigen::Matrix<double, 3, 2> steps = grid.voxel_from_world.linear() * camera.pixel_steps(1);
  Vec3 source_step = Vec3::Zero();
  if (camera.is_slot()) source_step.swap(steps.col(camera.travel_axis()));
  return {.source = ordered(grid.voxel_from_world * camera.source(first)),
          .corner = ordered(grid.voxel_from_world.linear() * camera.ray(first)),
          .per_column = ordered(steps.col(0)),
          .per_row = ordered(steps.col(1)),
          .gram = {gram(0, 0), gram(0, 1), gram(0, 2), gram(1, 1), gram(1, 2), gram(2, 2)},
          .axis = axis,
          .width = window.width,
          .height = window.height,
          .left = window.left,
          .top = window.top,
          .travel = camera.travel(),
          .source_step = ordered(source_step)};
}

}  // namespace

RayMotion ray_motion(const Mat34& velocity, const Size3& size, int axis) {
  const Size3 order = marching_order(axis);
  const Vec3 at_centre =
      velocity.leftCols<3>() * Vec3(middle_of(size[0]), middle_of(size[1]), middle_of(size[2])) + velocity.col(3);
  RayMotion motion;
  for (int i = 0; i < kRayMotions; ++i)
    motion[i] = i % 4 == 3 ? at_centre[order[i / 4]] : velocity(order[i / 4], order[i % 4]);
  return motion;
}

[[gnu::flatten]] Shot make_shot(const Camera& camera, const PlacedGrid& grid, const Window& window) {
  const Vec2 middle(window.left + (window.width - 1) / 2.0, window.top + (window.height - 1) / 2.0);
  int axis = 0;
  (grid.voxel_from_world.linear() * camera.ray(middle)).cwiseAbs().maxCoeff(&axis);
  return make_shot_along(axis, camera, grid, window);
}

std::vector<RenderPass> make_passes(const Camera& camera, const PlacedGrid& grid, const DeviceVolume& volume) {
  // A ray that moves further than this between planes starts to step over voxels.
  constexpr double kSteepest = 1.6;
  const Window whole{0, 0, camera.width(), camera.height()};
  const Shot shot = make_shot(camera, grid, whole);
  const double heading = (grid.voxel_from_world.linear() * camera.ray(camera.middle()))[shot.axis] > 0 ? 1 : -1;
  bool narrow = true;
  for (const int v : {0, camera.height() - 1}) {
    for (const int u : {0, camera.width() - 1}) {
      const Vec3 direction = grid.voxel_from_world.linear() * camera.ray({u, v});
      narrow = narrow && direction.cwiseAbs().maxCoeff() <= kSteepest * heading * direction[shot.axis];
    }
  }
  if (narrow) return {{&volume, shot, false}};
  std::vector<RenderPass> passes;
  for (const int axis : {0, 1, 2}) passes.push_back({&volume, make_shot_along(axis, camera, grid, whole), true});
  return passes;
}

[[gnu::flatten]] Eigen::AlignedBox2d projected_box(const Camera& camera, const Affine& world_from_voxel,
                                                   const Size3& size) {
  using Corners = Eigen::Array<float, 8, 1>;
  const Mat3 linear = camera.projection().leftCols<3>();
  const Mat3 steps = linear * world_from_voxel.linear();
  const Vec3 first = linear * world_from_voxel.translation() + camera.projection().col(3) - steps.rowwise().sum();
  const auto at_corners = [&](int row) {
    const auto edge = [&](int axis) { return static_cast<float>(steps(row, axis) * (size[axis] + 1)); };
    const Eigen::Array4f face = static_cast<float>(first[row]) + Eigen::Array4f(0, edge(0), edge(1), edge(0) + edge(1));
    return (Corners() << face, face + edge(2)).finished();
  };
  constexpr float kLeastDepth = 1e-3F;
  const Corners depths = at_corners(2);
  if (!(depths.maxCoeff() > kLeastDepth)) return {};
  const Eigen::AlignedBox2d unbounded(Vec2::Constant(-kUnbounded), Vec2::Constant(kUnbounded));
  if (!(depths.minCoeff() > kLeastDepth)) return unbounded;
  const Corners columns = camera.travel() == Travel::across ? at_corners(0) : at_corners(0) / depths;
  const Corners rows = camera.travel() == Travel::down ? at_corners(1) : at_corners(1) / depths;
  return unbounded.intersection({Vec2(columns.minCoeff(), rows.minCoeff()), Vec2(columns.maxCoeff(), rows.maxCoeff())});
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
