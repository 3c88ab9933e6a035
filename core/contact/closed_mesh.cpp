#include "core/contact/closed_mesh.h"

#include "core/image/filled_mesh.h"
#include "core/image/interpolation.h"

namespace rayfit {

IndexedMesh::IndexedMesh(std::shared_ptr<const Mesh> mesh)
    : mesh_(std::move(mesh)),
      hierarchy_(module_calls<FclCalls>().hierarchy_of(*mesh_)),
      samples_(points_on(*mesh_, std::max(1.0, mesh_->box().diagonal().norm() / 300))) {}

ClosestPoints IndexedMesh::closest_to(const IndexedMesh& other, const Rigid& own_from_other, double within_mm) const {
  return module_calls<FclCalls>().closest(hierarchy_.get(), other.hierarchy_.get(), own_from_other, within_mm);
}

ClosestPoints IndexedMesh::closest_to(const Vec3& point, double within_mm) const {
  // FCL's own sphere has no answer where it touches a triangle.
  static const IndexedMesh speck(std::make_shared<Mesh>(Mesh{{{0, 0, 0}, {1e-6, 0, 0}, {0, 1e-6, 0}}, {{0, 1, 2}}}));
  return closest_to(speck, Rigid(Eigen::Translation3d(point)), within_mm);
}

double IndexedMesh::way_out(const IndexedMesh& other, const Rigid& own_from_other, const Vec3& direction) const {
  const auto along = [&](const Vec3& point) { return direction.dot(point); };
  const auto placed_along = [&](const Vec3& point) { return along(own_from_other * point); };
  double way = along(std::ranges::max(mesh_->vertices, {}, along)) -
               placed_along(std::ranges::min(other.mesh_->vertices, {}, placed_along));
  // From clear of it, the other comes back by no more than the gap, and so never passes through.
  double gap = 1;
  for (int step = 0; step < 20 && gap > 1e-3; ++step, way -= gap)
    gap = closest_to(other, Eigen::Translation3d(way * direction) * own_from_other).mm;
  return way;
}

ClosedMesh::ClosedMesh(const std::shared_ptr<const Mesh>& mesh)
    : IndexedMesh(mesh),
      filled_(fill_mesh(*mesh, Material::metal)),
      voxel_from_point_(filled_.volume_from_voxel.inverse()) {}

bool ClosedMesh::contains(const Vec3& point) const {
  const Vec3 at = voxel_from_point_ * point;
  return voxel_box(filled_).contains(at) && interpolated(filled_.voxels, filled_.size, at) > filled_.highest / 2;
}

double ClosedMesh::signed_distance(const Vec3& point, double within_mm) const {
  return (contains(point) ? -1 : 1) * closest_to(point, within_mm).mm;
}

std::optional<ClosestPoints> ClosedMesh::deepest_of(std::span<const Vec3> points) const {
  std::vector<ClosestPoints> measured;
  double deepest = 0;
  for (const Vec3& point : points) {
    // No point is deeper than a neighbour by more than the way to it.
    const auto rules_out = [&](const ClosestPoints& near) {
      return near.mm + (near.on_second - point).norm() <= deepest;
    };
    if (!contains(point) || std::any_of(measured.rbegin(), measured.rend(), rules_out)) continue;
    deepest = std::max(deepest, measured.emplace_back(closest_to(point)).mm);
  }
  if (measured.empty()) return std::nullopt;
  return std::ranges::max(measured, {}, &ClosestPoints::mm);
}

bool ClosedMesh::is_thin_at(const ClosestPoints& deepest) const {
  constexpr double kLeastMm = 0.3;  // below which `contains` cannot tell
  return deepest.mm > kLeastMm && !contains(deepest.on_second + 2 * (deepest.on_second - deepest.on_first));
}

}  // namespace rayfit
