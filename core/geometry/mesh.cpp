#include "core/geometry/mesh.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace rayfit {
namespace {

using Edge = std::pair<int, int>;

Vec3 area_vector(const Mesh& mesh, const std::array<int, 3>& triangle) {
  const Vec3& first = mesh.vertices[triangle[0]];
  return (mesh.vertices[triangle[1]] - first).cross(mesh.vertices[triangle[2]] - first) / 2;
}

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

Mesh welded(const Mesh& mesh) {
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
  return joined;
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
  std::vector<int> parents(mesh.vertices.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto hole_of = [&](int vertex) {
    while (parents[vertex] != vertex) vertex = parents[vertex] = parents[parents[vertex]];
    return vertex;
  };
  for (const auto& [from, to] : rim) parents[hole_of(from)] = hole_of(to);
  std::map<int, std::vector<Edge>> rims;
  for (const Edge& edge : rim) rims[hole_of(edge.first)].push_back(edge);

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

}  // namespace rayfit
