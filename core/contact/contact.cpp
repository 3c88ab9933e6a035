#include "core/contact/contact.h"

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/geometry/kinematics.h"

namespace rayfit {
namespace {

using Plane = Eigen::Hyperplane<double, 3>;

/// Triangles that cross the plane are cut there, as a CAD program's may span a whole condyle.
Mesh part_above(const Mesh& mesh, const Plane& plane) {
  const auto height = [&](int corner) { return plane.signedDistance(mesh.vertices[corner]); };
  Mesh part;
  std::vector<int> new_index(mesh.vertices.size(), -1);
  const auto add = [&](const Vec3& vertex) {
    part.vertices.push_back(vertex);
    return static_cast<int>(part.vertices.size()) - 1;
  };
  for (const std::array<int, 3>& corners : mesh.triangles) {
    std::vector<int> kept;
    for (int k = 0; k < 3; ++k) {
      const int from = corners[k];
      const int to = corners[(k + 1) % 3];
      if (height(from) > 0 && new_index[from] < 0) new_index[from] = add(mesh.vertices[from]);
      if (height(from) > 0) kept.push_back(new_index[from]);
      if ((height(from) > 0) == (height(to) > 0)) continue;
      kept.push_back(add(mesh.vertices[from] +
                         height(from) / (height(from) - height(to)) * (mesh.vertices[to] - mesh.vertices[from])));
    }
    for (std::size_t k = 2; k < kept.size(); ++k) part.triangles.push_back({kept[0], kept[k - 1], kept[k]});
  }
  if (part.triangles.empty()) throw InputError("the parent's surface has no condyle on one side; is its frame right?");
  return part;
}

}  // namespace

Contact::Contact(const std::shared_ptr<const Mesh>& parent, const std::shared_ptr<const Mesh>& child,
                 const std::optional<Rigid>& femur_from_anatomy) {
  constexpr double kNotch = 0.16;  // of the width, to each side of the middle
  std::vector<std::shared_ptr<const Mesh>> parts;
  if (femur_from_anatomy) {
    const Breadth breadth = breadth_at_knee(parent->vertices, *femur_from_anatomy, true);
    for (const double sign : {-1.0, 1.0}) {
      const Plane side(Vec3(sign * femur_from_anatomy->linear().col(2)),
                       Vec3(*femur_from_anatomy * Vec3(0, 0, breadth.middle_mm + sign * kNotch * breadth.width_mm)));
      parts.push_back(std::make_shared<Mesh>(part_above(*parent, side)));
      regions_.push_back({nullptr, side});
    }
  }
  parallel_jobs(2 + static_cast<int>(parts.size()), [&](int i) {
    if (i < 2) bodies_[i] = std::make_shared<ClosedMesh>(i == 0 ? parent : child);
    if (i >= 2) regions_[i - 2].surface = std::make_shared<IndexedMesh>(parts[i - 2]);
  });
  if (regions_.empty()) regions_.push_back({bodies_[0], Plane(Vec3::Zero(), 1)});
}

Touch Contact::touch_of(const Region& region, const Rigid& child_from_parent, const Vec3& up) const {
  const ClosedMesh& child = *bodies_[1];
  const Rigid parent_from_child = child_from_parent.inverse();
  const std::vector<Vec3>& own = region.surface->mesh().vertices;
  const Vec3 up_in_parent = parent_from_child.linear() * up;
  const Vec3 lowest =
      child_from_parent * std::ranges::min(own, {}, [&](const Vec3& one) { return one.dot(up_in_parent); });
  // The lowest point is seldom much further off than the closest, and bounds the search.
  const ClosestPoints apart = child.closest_to(*region.surface, child_from_parent, child.closest_to(lowest).mm + 1e-3);
  Touch touch{apart.mm, parent_from_child * apart.on_second, apart.on_first, lowest};
  const bool is_within_other =
      child.contains(child_from_parent * own[0]) || bodies_[0]->contains(parent_from_child * child.mesh().vertices[0]);
  if (apart.mm > 0 && !is_within_other) return touch;

  bool is_thin = false;
  std::vector<Vec3> points;
  for (const Vec3& sample : region.surface->samples()) points.push_back(child_from_parent * sample);
  if (const auto within = child.deepest_of(points)) {
    touch = {-within->mm, parent_from_child * within->on_second, within->on_first, lowest};
    is_thin = child.is_thin_at(*within);
  }
  points.clear();
  for (const Vec3& sample : child.samples()) {
    if (const Vec3 point = parent_from_child * sample; region.side.signedDistance(point) > 0) points.push_back(point);
  }
  if (const auto within = bodies_[0]->deepest_of(points); within && -within->mm < touch.gap_mm) {
    touch = {-within->mm, within->on_first, child_from_parent * within->on_second, lowest};
    is_thin = is_thin || bodies_[0]->is_thin_at(*within);
  }
  if (!is_thin) return touch;

  // One body may have passed right through the other, so the depth is the shortest shift that parts them.
  const Vec3 across = (touch.on_child - child_from_parent * touch.on_parent).normalized();
  double shortest = INFINITY;
  for (const Vec3& direction : std::array<Vec3, 4>{across, -across, up, -up})
    shortest = std::min(shortest, child.way_out(*region.surface, child_from_parent, direction));
  touch.gap_mm = std::min(touch.gap_mm, -shortest);
  return touch;
}

std::vector<Touch> Contact::touches(const Rigid& child_from_parent, const Vec3& up) const {
  std::vector<Touch> all;
  for (const Region& region : regions_) all.push_back(touch_of(region, child_from_parent, up));
  return all;
}

std::vector<float> Contact::distance_map(int end, const Rigid& child_from_parent, double within_mm) const {
  const Rigid other_from_own = end == 0 ? child_from_parent : child_from_parent.inverse();
  const std::vector<Vec3>& vertices = mesh(end).vertices;
  std::vector<float> map(vertices.size());
  parallel_for(static_cast<int>(map.size()), 256, [&](int i) {
    map[i] = static_cast<float>(bodies_[1 - end]->signed_distance(other_from_own * vertices[i], within_mm));
  });
  return map;
}

std::array<std::uint8_t, 3> colour_of_distance(double mm, double nearest_mm) {
  const std::array<Vec3, 4> stops{Vec3(215, 48, 39), Vec3(254, 224, 90), Vec3(120, 200, 170), Vec3(69, 117, 180)};
  const double place = std::clamp(3 * (mm - nearest_mm) / kColouredMm, 0.0, 2.999);
  const auto stop = static_cast<std::size_t>(place);
  const Vec3 mixed = stops[stop] + (place - std::floor(place)) * (stops[stop + 1] - stops[stop]);
  return {static_cast<std::uint8_t>(mixed[0]), static_cast<std::uint8_t>(mixed[1]),
          static_cast<std::uint8_t>(mixed[2])};
}

}  // namespace rayfit
