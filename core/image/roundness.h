#pragma once

#include "core/image/volume.h"

namespace rayfit {

/// The line about which a solid of revolution may turn unseen.
struct RoundAxis {
  Vec3 point;
  Vec3 direction;  ///< of length 1

  [[nodiscard]] Vec3 nearest_to(const Vec3& other) const { return point + direction.dot(other - point) * direction; }
  /// The pose, turned about this axis to lie nearest to `other`.
  [[nodiscard]] Rigid turned_towards(const Rigid& pose, const Rigid& other) const;
};

/// Whether a motion or reflection within the volume leaves a filled mesh as it is. `inside` are points of it.
bool maps_onto_itself(const Volume& filled, std::span<const Vec3> inside, const Rigid& motion);

struct Symmetries {
  std::optional<RoundAxis> round_axis;  ///< if it is a solid of revolution
  std::optional<Rigid> mirror;          ///< a reflection that leaves it as it is
};

/// Of a filled mesh, to a voxel or so.
Symmetries symmetries_of(const Volume& filled, std::span<const Vec3> inside);

}  // namespace rayfit
