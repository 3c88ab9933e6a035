#pragma once

#include "core/image/volume.h"

namespace rayfit {

/// Trilinear interpolation. Beyond the grid, its edge is repeated.
template <class Value>
Value interpolated(const std::vector<Value>& values, const Size3& size, const Vec3& at) {
  const Eigen::Array3i last = Eigen::Array3i(size.data()) - 1;
  const Eigen::Array3d inside = at.array().max(0).min(last.cast<double>());
  const Eigen::Array3i low = inside.cast<int>();
  const Eigen::Array3i high = (low + 1).min(last);
  const Eigen::Array3f within = (inside - low.cast<double>()).cast<float>();
  const auto mix = [](const Value& a, const Value& b, float share) -> Value { return a + share * (b - a); };
  const auto row = [&](int y, int z) {
    return mix(values[voxel_index(size, low.x(), y, z)], values[voxel_index(size, high.x(), y, z)], within.x());
  };
  const auto plane = [&](int z) { return mix(row(low.y(), z), row(high.y(), z), within.y()); };
  return mix(plane(low.z()), plane(high.z()), within.z());
}

/// In voxels, out to their outer faces.
template <class VoxelGrid>
Eigen::AlignedBox3d voxel_box(const VoxelGrid& grid) {
  return {Vec3::Constant(-0.5), Eigen::Array3i(grid.size.data()).cast<double>() - 0.5};
}

template <class VoxelGrid>
bool lies_in(const VoxelGrid& grid, const Vec3& x_in_volume) {
  return voxel_box(grid).contains(grid.volume_from_voxel.inverse() * x_in_volume);
}

}  // namespace rayfit
