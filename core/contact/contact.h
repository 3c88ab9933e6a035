#pragma once

#include "core/contact/closed_mesh.h"

namespace rayfit {

/// Where one region of a joint's parent comes closest to the child.
struct Touch {
  double gap_mm = 0;  ///< negative by their depth where they penetrate each other
  Vec3 on_parent;     ///< in its own volume
  Vec3 on_child;      ///< in the child's, as is the next
  Vec3 lowest;        ///< of the region
};

/// The two surfaces of a joint.
class Contact {
 public:
  /// Given a femur's anatomical frame, its condyles are two regions, the one at the lower z first. They leave out the
  /// notch between them, where a post or the spines would come closer. Otherwise the whole parent is one region.
  Contact(const std::shared_ptr<const Mesh>& parent, const std::shared_ptr<const Mesh>& child,
          const std::optional<Rigid>& femur_from_anatomy);

  /// The parent is `end` 0.
  [[nodiscard]] const Mesh& mesh(int end) const { return bodies_[end]->mesh(); }
  [[nodiscard]] bool has_two_condyles() const { return regions_.size() == 2; }
  /// For each region. `up` is a direction in the child.
  [[nodiscard]] std::vector<Touch> touches(const Rigid& child_from_parent, const Vec3& up) const;

  static constexpr double kFarthestMm = 25;
  /// From each vertex of one surface to the other: negative within it, and at most `within_mm`.
  [[nodiscard]] std::vector<float> distance_map(int end, const Rigid& child_from_parent,
                                                double within_mm = kFarthestMm) const;

 private:
  struct Region {
    std::shared_ptr<const IndexedMesh> surface;
    Eigen::Hyperplane<double, 3> side;  ///< in the parent; the region lies above it
  };

  [[nodiscard]] Touch touch_of(const Region& region, const Rigid& child_from_parent, const Vec3& up) const;

  std::array<std::shared_ptr<const ClosedMesh>, 2> bodies_;
  std::vector<Region> regions_;
};

inline constexpr double kColouredMm = 6;
/// Red, green and blue from 0 to 255: red at `nearest_mm` or less, and through yellow to blue `kColouredMm` further
/// off.
std::array<std::uint8_t, 3> colour_of_distance(double mm, double nearest_mm);

}  // namespace rayfit
