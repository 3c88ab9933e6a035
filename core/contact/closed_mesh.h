#pragma once

#include "core/image/volume.h"
#include "core/io/modules/fcl_calls.h"

namespace rayfit {

/// Triangles that can be asked for exact distances. All is in the mesh's own frame.
class IndexedMesh {
 public:
  explicit IndexedMesh(std::shared_ptr<const Mesh> mesh);

  [[nodiscard]] const Mesh& mesh() const { return *mesh_; }
  /// All over it, since a flat face may have no vertex but at its rim.
  [[nodiscard]] const std::vector<Vec3>& samples() const { return samples_; }
  [[nodiscard]] ClosestPoints closest_to(const IndexedMesh& other, const Rigid& own_from_other,
                                         double within_mm = 1e9) const;
  [[nodiscard]] ClosestPoints closest_to(const Vec3& point, double within_mm = 1e9) const;
  /// How far the other must move along a direction to come clear of this one.
  [[nodiscard]] double way_out(const IndexedMesh& other, const Rigid& own_from_other, const Vec3& direction) const;

 private:
  std::shared_ptr<const Mesh> mesh_;
  std::shared_ptr<const void> hierarchy_;
  std::vector<Vec3> samples_;
};

/// A closed one, which also knows its inside as a DRR would draw it: whichever way its triangles face.
class ClosedMesh : public IndexedMesh {
 public:
  explicit ClosedMesh(const std::shared_ptr<const Mesh>& mesh);

  /// It may err within a fraction of a voxel of the surface.
  [[nodiscard]] bool contains(const Vec3& point) const;
  /// Negative inside; at most `within_mm` either way.
  [[nodiscard]] double signed_distance(const Vec3& point, double within_mm) const;
  /// Of the points that it contains, the one that lies deepest, as `on_second`.
  [[nodiscard]] std::optional<ClosestPoints> deepest_of(std::span<const Vec3> points) const;
  /// Whether that point is near the middle of a plate or a shell, within which none could lie much deeper.
  [[nodiscard]] bool is_thin_at(const ClosestPoints& deepest) const;

 private:
  Volume filled_;
  Affine voxel_from_point_;
};

}  // namespace rayfit
