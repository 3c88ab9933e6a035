#include "core/geometry/mesh.h"

#include <unsupported/Eigen/BVH>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

namespace rayfit {
namespace {

using Edge = std::pair<int, int>;

constexpr double kWidestSeam = 0.01;  // of the mesh's length

Vec3 area_vector(const Mesh& mesh, const std::array<int, 3>& triangle) {
  const Vec3& first = mesh.vertices[triangle[0]];
  return (mesh.vertices[triangle[1]] - first).cross(mesh.vertices[triangle[2]] - first) / 2;
}

/// A vertex that nothing uses, or a triangle that is a point or a line, would only widen the mesh's box.
Mesh without_strays(const Mesh& mesh) {
  Mesh kept;
  std::vector<int> new_index(mesh.vertices.size(), -1);
  for (std::array<int, 3> triangle : mesh.triangles) {
    const auto are_one = [&](int j, int k) { return mesh.vertices[triangle[j]] == mesh.vertices[triangle[k]]; };
    if (are_one(0, 1) || are_one(1, 2) || are_one(0, 2)) continue;
    for (int& corner : triangle) {
      if (new_index[corner] < 0) {
        new_index[corner] = static_cast<int>(kept.vertices.size());
        kept.vertices.push_back(mesh.vertices[corner]);
      }
      corner = new_index[corner];
    }
    kept.triangles.push_back(triangle);
  }
  return kept;
}

/// Sets of vertices that can be joined.
class VertexSets {
 public:
  explicit VertexSets(const Mesh& mesh) : parents_(mesh.vertices.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  int leader_of(int vertex) {
    while (parents_[vertex] != vertex) vertex = parents_[vertex] = parents_[parents_[vertex]];
    return vertex;
  }

  void join(int a, int b) { parents_[leader_of(a)] = leader_of(b); }

 private:
  std::vector<int> parents_;
};

/// One side of one triangle.
struct TriangleSide {
  Edge edge;  ///< with the lower corner first
  bool is_reversed = false;
  int triangle = 0;
};

/// Calls `use` with the sides that share each edge.
template <class Use>
void for_each_edge(const Mesh& mesh, const Use& use) {
  std::vector<TriangleSide> sides;
  for (int i = 0; i < std::ssize(mesh.triangles); ++i) {
    const std::array<int, 3>& corners = mesh.triangles[i];
    for (int k = 0; k < 3; ++k)
      sides.push_back({std::minmax(corners[k], corners[(k + 1) % 3]), corners[k] > corners[(k + 1) % 3], i});
  }
  std::ranges::sort(sides, {}, [](const TriangleSide& side) { return std::pair(side.edge, side.is_reversed); });
  for (auto first = sides.begin(); first != sides.end();) {
    const auto end =
        std::find_if(first, sides.end(), [&](const TriangleSide& side) { return side.edge != first->edge; });
    use(std::span(first, end));
    first = end;
  }
}

/// The edges of an odd number of triangles, as most of those run along them.
std::vector<Edge> rim_edges(const Mesh& mesh) {
  std::vector<Edge> rim;
  for_each_edge(mesh, [&](std::span<const TriangleSide> sides) {
    const TriangleSide& middle = sides[sides.size() / 2];
    if (sides.size() % 2 == 1)
      rim.push_back(middle.is_reversed ? Edge(middle.edge.second, middle.edge.first) : middle.edge);
  });
  return rim;
}

/// Finds the edges of a rim that pass near a vertex: within a hundredth of the mesh, and a share of their own length.
class Rim {
 public:
  explicit Rim(const Mesh& mesh)
      : mesh_(mesh), edges_(rim_edges(mesh)), widest_gap_(kWidestSeam * mesh.box().sizes().maxCoeff()) {
    std::vector<int> indices;
    std::vector<Eigen::AlignedBox3d> boxes;
    for (const Edge& edge : edges_) {
      const Vec3& from = mesh.vertices[edge.first];
      const Vec3& to = mesh.vertices[edge.second];
      const double gap = gap_at(edge);
      indices.push_back(static_cast<int>(indices.size()));
      boxes.emplace_back(from.cwiseMin(to).array() - gap, from.cwiseMax(to).array() + gap);
      vertices_.insert({edge.first, edge.second});
    }
    tree_.init(indices.begin(), indices.end(), boxes.begin(), boxes.end());
  }

  [[nodiscard]] const std::set<int>& vertices() const { return vertices_; }

  [[nodiscard]] double gap_at(const Edge& edge) const {
    constexpr double kShareOfEdge = 0.25;
    return std::min(widest_gap_, kShareOfEdge * (mesh_.vertices[edge.first] - mesh_.vertices[edge.second]).norm());
  }

  /// Without the vertex's own.
  [[nodiscard]] std::vector<Edge> edges_near(int vertex) const {
    struct Search {
      // NOLINTBEGIN(readability-identifier-naming): Eigen fixes the names
      [[nodiscard]] bool intersectVolume(const Eigen::AlignedBox3d& box) const {
        return box.contains(rim.mesh_.vertices[vertex]);
      }
      bool intersectObject(int index) {
        const Edge& edge = rim.edges_[index];
        if (edge.first != vertex && edge.second != vertex) found.push_back(edge);
        return false;
      }
      // NOLINTEND(readability-identifier-naming)

      const Rim& rim;
      int vertex;
      std::vector<Edge> found;
    } search{*this, vertex, {}};
    Eigen::BVIntersect(tree_, search);
    return search.found;
  }

 private:
  const Mesh& mesh_;
  std::vector<Edge> edges_;
  double widest_gap_;
  std::set<int> vertices_;
  Eigen::KdBVH<double, 3, int> tree_;
};

/// Moves each corner of the rim onto the nearest other within `reach`, if its own edges are far longer than that. The
/// other then stays, so no chain of neighbours can collapse. Returns whether any moved.
bool snap_corners(Mesh& mesh, std::span<const Edge> rim, double reach) {
  std::set<int> corners;
  for (const auto& [from, to] : rim) {
    if ((mesh.vertices[from] - mesh.vertices[to]).norm() > 8 * reach) corners.insert({from, to});
  }
  const Vec3 origin = mesh.box().min();
  std::multimap<std::array<int, 3>, Vec3> staying;
  for (const int corner : corners) {
    Vec3& place = mesh.vertices[corner];
    const Eigen::Vector3i cell = ((place - origin) / reach).cast<int>();
    std::optional<Vec3> nearest;
    for (int k = 0; k < 27; ++k) {
      for (auto [other, end] =
               staying.equal_range({cell.x() + k % 3 - 1, cell.y() + k / 3 % 3 - 1, cell.z() + k / 9 - 1});
           other != end; ++other) {
        if ((other->second - place).norm() < (nearest ? (*nearest - place).norm() : reach)) nearest = other->second;
      }
    }
    if (!nearest) staying.emplace(std::array{cell.x(), cell.y(), cell.z()}, place);
    place = nearest.value_or(place);
  }
  return staying.size() < corners.size();
}

/// For each edge of the rim, the corners that lie beside it, by how far along it they are.
std::map<Edge, std::map<double, int>> corners_beside_edges(const Mesh& mesh) {
  const Rim rim(mesh);
  std::map<Edge, std::map<double, int>> beside;
  for (const int vertex : rim.vertices()) {
    std::map<double, std::pair<Edge, double>> by_distance;
    for (const Edge& edge : rim.edges_near(vertex)) {
      const Vec3 along = mesh.vertices[edge.second] - mesh.vertices[edge.first];
      const Vec3 offset = mesh.vertices[vertex] - mesh.vertices[edge.first];
      const double share = offset.dot(along) / along.squaredNorm();
      const double distance = (offset - share * along).norm();
      if (share > 0 && share < 1 && distance < rim.gap_at(edge)) by_distance[distance] = {edge, share};
    }
    if (by_distance.empty()) continue;
    const auto& [edge, share] = by_distance.begin()->second;
    beside[edge][share] = vertex;
  }
  return beside;
}

}  // namespace

Eigen::AlignedBox3d Mesh::box() const {
  Eigen::AlignedBox3d all;
  for (const Vec3& vertex : vertices) all.extend(vertex);
  return all;
}

double Mesh::area() const {
  double sum = 0;
  for (const std::array<int, 3>& triangle : triangles) sum += area_vector(*this, triangle).norm();
  return sum;
}

double Mesh::volume() const {
  double sum = 0;
  for (const std::array<int, 3>& triangle : triangles)
    sum += area_vector(*this, triangle).dot(vertices[triangle[0]] - vertices[0]) / 3;
  return sum;
}

std::vector<Vec3> Mesh::normals() const {
  std::vector<Vec3> all(vertices.size(), Vec3::Zero());
  for (const auto& corners : triangles) {
    const Vec3& first = vertices[corners[0]];
    const Vec3 normal = (vertices[corners[1]] - first).cross(vertices[corners[2]] - first);
    for (const int corner : corners) all[corner] += normal;
  }
  for (Vec3& normal : all) normal.normalize();
  return all;
}

std::vector<std::array<Vec3, 2>> section_of(const Mesh& mesh, const Eigen::Hyperplane<double, 3>& plane) {
  std::vector<std::array<Vec3, 2>> pieces;
  for (const auto& corners : mesh.triangles) {
    std::array<Vec3, 2> ends;
    int count = 0;
    for (int k = 0; k < 3; ++k) {
      const Vec3& from = mesh.vertices[corners[k]];
      const Vec3& to = mesh.vertices[corners[(k + 1) % 3]];
      const double before = plane.signedDistance(from);
      const double after = plane.signedDistance(to);
      if ((before < 0) != (after < 0)) ends[count++] = from + before / (before - after) * (to - from);
    }
    if (count > 0) pieces.push_back(ends);
  }
  return pieces;
}

Mesh welded(const Mesh& whole) {
  const Mesh mesh = without_strays(whole);
  constexpr double kSteps = 1 << 20;
  const Eigen::AlignedBox3d box = mesh.box();
  const double per_mm = kSteps / std::max(box.sizes().maxCoeff(), 1e-30);
  std::vector<std::pair<std::int64_t, int>> places;
  for (const Vec3& vertex : mesh.vertices) {
    const Eigen::Vector3<std::int64_t> cell = ((vertex - box.min()) * per_mm).array().round().cast<std::int64_t>();
    places.emplace_back(cell.x() << 42 | cell.y() << 21 | cell.z(), places.size());
  }
  std::ranges::sort(places);
  Mesh joined;
  std::vector<int> new_index(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (i == 0 || places[i].first != places[i - 1].first) joined.vertices.push_back(mesh.vertices[places[i].second]);
    new_index[places[i].second] = static_cast<int>(joined.vertices.size()) - 1;
  }
  for (std::array<int, 3> triangle : mesh.triangles) {
    for (int& corner : triangle) corner = new_index[corner];
    std::rotate(triangle.begin(), std::ranges::min_element(triangle), triangle.end());
    if (triangle[0] != triangle[1] && triangle[1] != triangle[2] && triangle[0] != triangle[2])
      joined.triangles.push_back(triangle);
  }
  std::ranges::sort(joined.triangles);
  joined.triangles.erase(std::unique(joined.triangles.begin(), joined.triangles.end()), joined.triangles.end());
  // A surface that was saved to be seen from both sides has every triangle twice.
  const auto has_twin = [&](const std::array<int, 3>& own) {
    return std::ranges::binary_search(joined.triangles, std::array{own[0], own[2], own[1]});
  };
  if (std::ranges::all_of(joined.triangles, has_twin))
    std::erase_if(joined.triangles, [](const std::array<int, 3>& own) { return own[1] > own[2]; });
  return joined;
}

Mesh stitched(Mesh mesh) {
  std::vector<Edge> rim = rim_edges(mesh);
  // The narrowest seams close first, and their corners then leave the rim.
  const double widest = kWidestSeam * mesh.box().sizes().maxCoeff() / 2;
  for (int halvings = 11; halvings >= 0 && !rim.empty(); --halvings) {
    if (!snap_corners(mesh, rim, std::ldexp(widest, -halvings))) continue;
    mesh = welded(mesh);
    rim = rim_edges(mesh);
  }
  if (rim.empty()) return mesh;
  // Slivers lead each side of a seam through the other's corners, so that both end up with the same edges.
  for (const auto& [edge, corners] : corners_beside_edges(mesh)) {
    int last = edge.second;
    for (auto corner = corners.rbegin(); corner != corners.rend(); ++corner)
      mesh.triangles.push_back({std::exchange(last, corner->second), edge.first, corner->second});
  }
  return mesh;
}

void orient(Mesh& mesh) {
  std::vector<std::vector<std::pair<int, bool>>> neighbours(
      mesh.triangles.size());  // and whether each faces the other way
  for_each_edge(mesh, [&](std::span<const TriangleSide> sides) {
    for (std::size_t k = 0; sides.size() == 2 && k < 2; ++k)
      neighbours[sides[k].triangle].emplace_back(sides[1 - k].triangle, sides[0].is_reversed == sides[1].is_reversed);
  });
  std::vector<bool> is_reached(mesh.triangles.size());
  for (int first = 0; first < std::ssize(mesh.triangles); ++first) {
    if (is_reached[first]) continue;
    is_reached[first] = true;
    std::vector<std::pair<int, bool>> part{{first, false}};  // and whether each faces against the first
    for (std::size_t k = 0; k < part.size(); ++k) {
      const auto [triangle, is_against] = part[k];
      for (const auto& [other, differs] : neighbours[triangle]) {
        if (!is_reached[other]) part.emplace_back(other, is_against != differs);
        is_reached[other] = true;
      }
    }
    const bool most_are_against = 2 * std::ranges::count(part, true, &std::pair<int, bool>::second) > std::ssize(part);
    for (const auto& [triangle, is_against] : part) {
      if (is_against != most_are_against) std::swap(mesh.triangles[triangle][0], mesh.triangles[triangle][1]);
    }
  }
}

Holes close_holes(Mesh& mesh) {
  const std::vector<Edge> rim = rim_edges(mesh);
  VertexSets loops(mesh);
  for (const auto& [from, to] : rim) loops.join(from, to);
  std::map<int, std::vector<Edge>> rims;
  for (const Edge& edge : rim) rims[loops.leader_of(edge.first)].push_back(edge);

  Holes holes{static_cast<int>(rims.size())};
  for (const auto& [hole, edges] : rims) {
    Vec3 middle = Vec3::Zero();
    for (const auto& [from, to] : edges) middle += mesh.vertices[from] + mesh.vertices[to];
    mesh.vertices.emplace_back(middle / (2.0 * static_cast<double>(edges.size())));
    for (const auto& [from, to] : edges) {
      mesh.triangles.push_back({to, from, static_cast<int>(mesh.vertices.size()) - 1});
      holes.area += area_vector(mesh, mesh.triangles.back()).norm();
    }
  }
  return holes;
}

std::vector<Vec3> points_on(const Mesh& mesh, double step) {
  std::vector<Vec3> points = mesh.vertices;
  for (std::array<int, 3> corners : mesh.triangles) {
    const auto side = [&](int k) { return (mesh.vertices[corners[k]] - mesh.vertices[corners[(k + 1) % 3]]).norm(); };
    while (side(0) < std::max(side(1), side(2))) std::rotate(corners.begin(), corners.begin() + 1, corners.end());
    if (side(0) <= step) continue;
    // Rows along the longest side, so that a sliver gets only one.
    const Vec3& apex = mesh.vertices[corners[2]];
    const Vec3 first = mesh.vertices[corners[0]] - apex;
    const Vec3 last = mesh.vertices[corners[1]] - apex;
    const int rows = std::max(1, static_cast<int>(std::ceil(first.cross(last).norm() / side(0) / step)));
    for (int row = 1; row <= rows; ++row) {
      const double share = static_cast<double>(row) / rows;
      const int parts = std::max(1, static_cast<int>(std::ceil(share * side(0) / step)));
      for (int k = 0; k <= parts; ++k) points.emplace_back(apex + share * (first + (last - first) * k / parts));
    }
  }
  return points;
}

Shells shells_of(const Mesh& mesh) {
  VertexSets connected(mesh);
  for (const auto& [a, b, c] : mesh.triangles) {
    connected.join(a, b);
    connected.join(a, c);
  }
  Shells shells;
  std::map<int, int> by_leader;
  for (const std::array<int, 3>& triangle : mesh.triangles) {
    const int leader = connected.leader_of(triangle[0]);
    const int shell = by_leader.try_emplace(leader, by_leader.size()).first->second;
    shells.of_triangle.push_back(shell);
    shells.volumes.resize(by_leader.size());
    shells.volumes[shell] += area_vector(mesh, triangle).dot(mesh.vertices[triangle[0]] - mesh.vertices[leader]) / 3;
  }
  return shells;
}

}  // namespace rayfit
