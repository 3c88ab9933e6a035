#pragma once

#include <array>
#include <vector>

#include "core/geometry/rigid.h"

namespace rayfit {

struct Mesh {
  std::vector<Vec3> vertices;
  std::vector<std::array<int, 3>> triangles;  ///< anticlockwise, seen from outside
  bool was_ras = false;                       ///< so its file has the opposite x and y

  [[nodiscard]] Eigen::AlignedBox3d box() const;
  [[nodiscard]] double area() const;
  /// Of a closed mesh; negative if it is inside out.
  [[nodiscard]] double volume() const;
  /// Of each vertex, of length 1.
  [[nodiscard]] std::vector<Vec3> normals() const;
};

/// Joins corners that lie at one place, to within rounding, and drops triangles that stand twice or have no three
/// corners.
Mesh welded(const Mesh& mesh);

/// Joins the faces of a welded mesh that meet with a narrow gap, or without sharing their corners, as they do where a
/// CAD program has divided each by itself.
Mesh stitched(Mesh mesh);

/// Turns triangles of a welded mesh over, until those of each connected part face as most of them did.
void orient(Mesh& mesh);

struct Holes {
  int count = 0;
  double area = 0;
};

/// Caps each hole of a welded mesh with a fan from the middle of its rim.
Holes close_holes(Mesh& mesh);

/// Where a plane cuts the mesh, as unordered pieces of line.
std::vector<std::array<Vec3, 2>> section_of(const Mesh& mesh, const Eigen::Hyperplane<double, 3>& plane);

/// Its vertices, and points about `step` apart on the triangles that are longer than that.
std::vector<Vec3> points_on(const Mesh& mesh, double step);

/// The connected parts of a closed mesh.
struct Shells {
  std::vector<int> of_triangle;
  std::vector<double> volumes;  ///< negative for one that faces inwards
};

Shells shells_of(const Mesh& mesh);

}  // namespace rayfit
