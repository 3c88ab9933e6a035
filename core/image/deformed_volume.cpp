#include "core/image/deformed_volume.h"

#include "core/base/parallel.h"
#include "core/image/interpolation.h"

namespace rayfit {

DisplacementField displacement_field(const Deformation& deformation, const Volume& volume) {
  constexpr int kCellsAlongLongestSide = 96;
  constexpr int kMarginCells = 6;
  const Eigen::AlignedBox3d box = voxel_box(volume).transformed(volume.volume_from_voxel);
  const double cell_mm = box.sizes().maxCoeff() / kCellsAlongLongestSide;
  DisplacementField field;
  for (int axis = 0; axis < 3; ++axis)
    field.size[axis] = static_cast<int>(box.sizes()[axis] / cell_mm) + 2 * kMarginCells + 2;
  field.deformed_from_node =
      Eigen::Translation3d(box.min() - Vec3::Constant(kMarginCells * cell_mm)) * Eigen::Scaling(cell_mm);
  field.displacements.resize(voxel_count(field.size));
  parallel_for(field.size[1] * field.size[2], 16, [&](int row) {
    const int y = row % field.size[1];
    const int z = row / field.size[1];
    for (int x = 0; x < field.size[0]; ++x)
      field.displacements[voxel_index(field.size, x, y, z)] =
          deformation.displacement(field.deformed_from_node * Vec3(x, y, z)).cast<float>();
  });
  return field;
}

namespace {

/// The values on a volume's grid in its deformed shape. `sample` takes a place within the grid, in voxels.
template <class Value, class Sample>
void deform_values(std::vector<Value>& values, const Volume& volume, const Deformation& deformation, Value outside,
                   const Sample& sample) {
  if (deformation.is_none() || values.empty()) return;
  const DisplacementField field = displacement_field(deformation, volume);
  const Affine node_from_voxel = field.deformed_from_node.inverse() * volume.volume_from_voxel;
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
      values[voxel_index(volume.size, x, y, z)] = box.contains(from) ? sample(from) : outside;
    }
  });
}

}  // namespace

Volume deformed_volume(const Volume& volume, const Deformation& deformation) {
  Volume deformed = volume;
  deform_values(deformed.voxels, volume, deformation, volume.empty_value(),
                [&](const Vec3& from) { return interpolated(volume.voxels, volume.size, from); });
  return deformed;
}

LabelMap deformed_labels(const LabelMap& map, const Volume& volume, const Deformation& deformation) {
  LabelMap deformed = map;
  deform_values(deformed.regions, volume, deformation, LabelMap::kUnlabelled, [&](const Vec3& from) {
    const Eigen::Array3i at = (from.array() + 0.5).cast<int>().min(Eigen::Array3i(volume.size.data()) - 1);
    return map.regions[voxel_index(volume.size, at.x(), at.y(), at.z())];
  });
  return deformed;
}

}  // namespace rayfit
