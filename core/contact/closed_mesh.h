#pragma once

#include "core/image/volume.h"
#include "core/io/modules/fcl_calls.h"

namespace rayfit {

/// Triangles that can be asked for exact distances. All is in the mesh's own frame.
class IndexedMesh {
 public:
  explicit IndexedMesh(std::shared_ptr<const Mesh> mesh);

  [[nodiscard]] const Mesh& mesh() const { return *mesh_; }
  [[nodiscard]] ClosestPoints closest_to(const IndexedMesh& other, const Rigid& own_from_other,
                                         double within_mm = 1e9) const;
  [[nodiscard]] ClosestPoints closest_to(const Vec3& point, double within_mm = 1e9) const;

 private:
  std::shared_ptr<const Mesh> mesh_;
  std::shared_ptr<const void> hierarchy_;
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

 private:
  Volume filled_;
  Affine voxel_from_point_;
};

}  // namespace rayfit
