#pragma once

#include "core/simulation/solids.h"

namespace rayfit {

/// One individual's chest, in LPS mm about its middle.
class Thorax {
 public:
  explicit Thorax(Random& random);

  /// The spine, the ribs, the breastbone and the collarbones.
  [[nodiscard]] const std::vector<Solid>& bones() const { return bones_; }
  /// Of all else, with surfaces as soft as voxels of this size make them.
  [[nodiscard]] double soft_hu(const Vec3& point, double voxel_mm) const;

 private:
  void add_vertebra(const Vec3& at, double scale, Random& random);
  void add_rib(const Vec3& vertebra, int number, double side, Random& random);
  void add_shoulder(double side, Random& random);
  void add_vessels(const Vec3& from, const Vec3& step, double radius, Random& random);

  std::vector<Solid> bones_;
  std::vector<Solid> vessels_;
  Solid mediastinum_;
  Solid airways_;
};

}  // namespace rayfit
