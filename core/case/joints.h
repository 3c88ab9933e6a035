#pragma once

#include "core/case/anatomy.h"

namespace rayfit {

/// A case's joint, with its objects found and its anatomical frames read.
struct Joint {
  JointEntry entry;  ///< with its preset's order and signs
  std::size_t parent = 0;
  std::size_t child = 0;
  Rigid parent_volume_from_anatomy = Rigid::Identity();
  Rigid child_volume_from_anatomy = Rigid::Identity();
  std::optional<int> awaited_frame;              ///< the track's neutral one, without which the child has no frame
  std::array<NamedPoints, 2> landmarks;          ///< the parent's and the child's
  std::vector<std::array<Vec3, 2>> attachments;  ///< the ends of the entry's distances
  std::string doubt;                             ///< why its frames cannot be right, if so; a warning has said more

  /// Makes the child's frame the parent's at these poses.
  void make_neutral(const Rigid& world_from_parent, const Rigid& world_from_child);
  /// A point of an anatomical frame, as a right limb would have it.
  [[nodiscard]] Vec3 as_right(Vec3 point) const;

  /// Between the anatomical frames, from the two objects' poses. A left limb's is mirrored, to read as a right one's.
  [[nodiscard]] Rigid parent_from_child(const Rigid& world_from_parent, const Rigid& world_from_child) const;
  /// The child's origin in mm, then the three angles in degrees with the entry's signs. The angles count on
  /// past a half turn from those of `before`.
  [[nodiscard]] Vec6 values(const Rigid& parent_from_child, const Vec6& before = Vec6::Zero()) const;

  /// Frames that are reversed or exchanged show in the poses themselves. `poses` and the volumes' `centres` are the
  /// parent's and the child's. Gives a sentence if this is to be a knee, and no knee could stand so.
  [[nodiscard]] std::optional<std::string> unlike_a_knee(std::span<const std::array<Rigid, 2>> poses,
                                                         const std::array<Vec3, 2>& centres) const;

  /// Such as "flexion", or else "about z".
  [[nodiscard]] std::array<std::string, 3> angle_names() const;
  /// Such as "anterior", or else "x".
  [[nodiscard]] std::array<std::string, 3> direction_names() const;
  /// OpenSim's columns: the three angles, and then the translation. An empty name leaves that one out.
  [[nodiscard]] std::array<std::string, 6> coordinates() const;
};

/// The joints that bear on their objects' poses, and do not only report them. Each has just what that rests on.
std::vector<JointEntry> priors_of(const Case& input);

struct LoadedCase;
void add_joints(const Case& input, LoadedCase& loaded);

}  // namespace rayfit
