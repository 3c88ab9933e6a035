#pragma once

#include "core/case/case.h"

namespace rayfit {

/// A case's joint, with its objects found and its anatomical frames read.
struct Joint {
  JointEntry entry;
  std::size_t parent = 0;
  std::size_t child = 0;
  Rigid parent_volume_from_anatomy = Rigid::Identity();
  Rigid child_volume_from_anatomy = Rigid::Identity();

  /// Between the anatomical frames, from the two objects' poses. A left limb's is mirrored, to read as a right one's.
  [[nodiscard]] Rigid parent_from_child(const Rigid& world_from_parent, const Rigid& world_from_child) const;
  /// The child's origin in mm, then the three angles in degrees with the entry's signs. The angles count on
  /// past a half turn from those of `before`.
  [[nodiscard]] Vec6 values(const Rigid& parent_from_child, const Vec6& before = Vec6::Zero()) const;

  /// OpenSim's columns: the three angles, and then the translation. An empty name leaves that one out.
  [[nodiscard]] std::array<std::string, 6> coordinates() const;
};

std::vector<Joint> read_joints(const Case& input, Warnings& warnings);

}  // namespace rayfit
