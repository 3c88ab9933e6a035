#pragma once

#include <vector>

#include "core/geometry/rigid.h"

namespace rayfit {

/// A tapered rod with round ends, which may be flattened.
struct Rod {
  Vec3 from;
  Vec3 to;
  double from_radius = 1;
  double to_radius = 1;
  Vec3 squash = Vec3::Ones();  ///< scales its thickness along each axis

  /// About the distance to the surface; negative inside.
  [[nodiscard]] double distance(const Vec3& point) const;
};

/// Rods that flow into one another.
class Solid {
 public:
  void add(const Rod& rod);
  /// As Rod::distance, but only near the surface and inside: farther out it is merely large.
  [[nodiscard]] double distance(const Vec3& point) const;

 private:
  std::vector<Rod> rods_;
  std::vector<Eigen::AlignedBox3d> reaches_;
  Eigen::AlignedBox3d reach_;
};

/// Smooth noise from -1 to 1, with features about one unit wide.
double texture(const Vec3& point, int seed);

}  // namespace rayfit
