#include "core/image/bent_volume.h"

#include "core/base/parallel.h"

namespace rayfit {
namespace {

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

Eigen::AlignedBox3d voxel_box(const Volume& volume) {
  return {Vec3::Constant(-0.5), Eigen::Array3i(volume.size.data()).cast<double>() - 0.5};
}

}  // namespace

DisplacementField displacement_field(const Bend& bend, const Volume& volume) {
  constexpr int kCellsAlongLongestSide = 96;
  constexpr int kMarginCells = 6;
  const Eigen::AlignedBox3d box = voxel_box(volume).transformed(volume.volume_from_voxel);
  const double cell_mm = box.sizes().maxCoeff() / kCellsAlongLongestSide;
  DisplacementField field;
  for (int axis = 0; axis < 3; ++axis)
    field.size[axis] = static_cast<int>(box.sizes()[axis] / cell_mm) + 2 * kMarginCells + 2;
  field.bent_from_node =
      Eigen::Translation3d(box.min() - Vec3::Constant(kMarginCells * cell_mm)) * Eigen::Scaling(cell_mm);
  field.displacements.resize(voxel_count(field.size));
  parallel_for(field.size[1] * field.size[2], 16, [&](int row) {
    const int y = row % field.size[1];
    const int z = row / field.size[1];
    for (int x = 0; x < field.size[0]; ++x)
      field.displacements[voxel_index(field.size, x, y, z)] =
          bend.displacement(field.bent_from_node * Vec3(x, y, z)).cast<float>();
  });
  return field;
}

Volume bent_volume(const Volume& volume, const Bend& bend) {
  Volume bent = volume;
  if (bend.is_none()) return bent;
  const DisplacementField field = displacement_field(bend, volume);
  const Affine node_from_voxel = field.bent_from_node.inverse() * volume.volume_from_voxel;
  const Mat3 voxels_from_mm = volume.volume_from_voxel.linear().inverse();
  const Eigen::AlignedBox3d box = voxel_box(volume);
  parallel_for(volume.size[1] * volume.size[2], 16, [&](int row) {
    const int y = row % volume.size[1];
    const int z = row / volume.size[1];
    for (int x = 0; x < volume.size[0]; ++x) {
      const Vec3 voxel(x, y, z);
      const Vec3 from =
          voxel +
          voxels_from_mm * interpolated(field.displacements, field.size, node_from_voxel * voxel).cast<double>();
      const float value = box.contains(from) ? interpolated(volume.voxels, volume.size, from) : volume.empty_value();
      bent.voxels[voxel_index(volume.size, x, y, z)] = value;
    }
  });
  return bent;
}

}  // namespace rayfit
