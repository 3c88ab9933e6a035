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

/// The edges of an odd number of triangles, as one of those runs along them.
std::vector<Edge> rim_edges(const Mesh& mesh) {
  std::vector<std::pair<Edge, bool>> edges;  // with the lower corner first, and whether that reversed it
  for (const std::array<int, 3>& triangle : mesh.triangles) {
    for (int k = 0; k < 3; ++k)
      edges.emplace_back(std::minmax(triangle[k], triangle[(k + 1) % 3]), triangle[k] > triangle[(k + 1) % 3]);
  }
  std::ranges::sort(edges);
  std::vector<Edge> rim;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const auto& [edge, is_reversed] = edges[i];
    if (i + 1 < edges.size() && edges[i + 1].first == edge) {
      ++i;
    } else {
      rim.push_back(is_reversed ? Edge(edge.second, edge.first) : edge);
    }
  }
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
    std::ranges::rotate(triangle, std::ranges::min_element(triangle));
    if (triangle[0] != triangle[1] && triangle[1] != triangle[2] && triangle[0] != triangle[2])
      joined.triangles.push_back(triangle);
  }
  std::ranges::sort(joined.triangles);
  joined.triangles.erase(std::ranges::unique(joined.triangles).begin(), joined.triangles.end());
  return joined;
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
