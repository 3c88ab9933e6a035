#pragma once

#include "core/geometry/deformation.h"
#include "core/image/label_map.h"

namespace rayfit {

/// A deformation's displacements on a grid in the deformed frame.
struct DisplacementField {
  Size3 size{};
  Affine deformed_from_node = Affine::Identity();
  std::vector<Eigen::Vector3f> displacements;  ///< x runs fastest
};

/// The nodes lie a few mm apart, along the frame's axes, and cover the volume with a margin.
DisplacementField displacement_field(const Deformation& deformation, const Volume& volume);

/// The volume in its deformed shape, on the same grid. `world_from_volume` still has to place it.
Volume deformed_volume(const Volume& volume, const Deformation& deformation);  /// The same of its labels.
LabelMap deformed_labels(const LabelMap& map, const Volume& volume, const Deformation& deformation);

}  // namespace rayfit
