#include "core/image/filled_mesh.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

constexpr int kLinesAcross = 3;  // in each voxel, along x and along y

/// Where a line along z passes through a triangle.
struct Crossing {
  int column = 0;   ///< of lines
  float z = 0;      ///< in voxels, from the volume's low face
  int winding = 0;  ///< 1 on the way into a shell that faces outwards
  int shell = 0;
};

/// For each row of lines, by column and then by z.
using Crossings = std::vector<std::vector<Crossing>>;

Vec3 sides_around(const Eigen::AlignedBox3d& box) {
  constexpr double kMarginShare = 0.04;  // smoothed copies fill the same box, and need room
  return box.sizes().array() + 2 * (kMarginShare * box.sizes().mean());
}

Volume empty_grid_around(const Eigen::AlignedBox3d& box, double voxel_mm) {
  const Vec3 counts = (sides_around(box) / voxel_mm).array().ceil() + 2;
  Volume volume{.size = {static_cast<int>(counts.x()), static_cast<int>(counts.y()), static_cast<int>(counts.z())}};
  volume.volume_from_voxel =
      Eigen::Translation3d(box.center() - voxel_mm * (counts - Vec3::Ones()) / 2) * Eigen::Scaling(voxel_mm);
  volume.voxels.resize(voxel_count(volume.size));
  return volume;
}

/// The whole numbers along x between which a triangle meets a row, or a little more.
std::pair<int, int> columns_in_row(const Mat3& corners, int y) {
  double low = corners.row(0).maxCoeff();
  double high = corners.row(0).minCoeff();
  for (int k = 0; k < 3; ++k) {
    const Vec3 from = corners.col(k);
    const Vec3 to = corners.col((k + 1) % 3);
    if ((from.y() > y) == (to.y() > y)) continue;
    const double x = std::lerp(from.x(), to.x(), (y - from.y()) / (to.y() - from.y()));
    low = std::min(low, x);
    high = std::max(high, x);
  }
  return {static_cast<int>(low), static_cast<int>(high) + 1};
}

Crossings crossings_of(const Mesh& mesh, const Shells& shells, const Volume& grid) {
  // Lines lie at whole numbers here. The odd offset keeps them off the edges of a mesh with round coordinates.
  const Affine lines_from_volume = Eigen::Translation3d(-0.5 + 1.234567e-4, -0.5 + 2.718281e-4, 0) *
                                   Eigen::Scaling(Vec3(kLinesAcross, kLinesAcross, 1)) *
                                   Eigen::Translation3d(0.5, 0.5, 0.5) * grid.volume_from_voxel.inverse();
  Crossings rows(static_cast<std::size_t>(kLinesAcross) * grid.size[1]);
  for (std::size_t i = 0; i < mesh.triangles.size(); ++i) {
    Mat3 corners;
    for (int k = 0; k < 3; ++k) corners.col(k) = lines_from_volume * mesh.vertices[mesh.triangles[i][k]];
    for (auto y = static_cast<int>(std::ceil(corners.row(1).minCoeff())); y <= corners.row(1).maxCoeff(); ++y) {
      for (auto [x, last] = columns_in_row(corners, y); x <= last; ++x) {
        const Vec3 weights = (corners.row(0).array() - x).matrix().cross((corners.row(1).array() - y).matrix());
        if (weights.minCoeff() > 0 || weights.maxCoeff() < 0)
          rows[y].push_back({x, static_cast<float>(corners.row(2).dot(weights) / weights.sum()),
                             weights[0] > 0 ? -1 : 1, shells.of_triangle[i]});
      }
    }
  }
  parallel_for(static_cast<int>(rows.size()), kLinesAcross, [&](int y) {
    std::ranges::sort(rows[y], {}, [](const Crossing& crossing) { return std::pair(crossing.column, crossing.z); });
  });
  return rows;
}

template <class Use>
void for_each_line(std::span<const Crossing> row, const Use& use) {
  for (auto first = row.begin(); first != row.end();) {
    const auto end = std::ranges::upper_bound(first, row.end(), first->column, {}, &Crossing::column);
    use(std::span(first, end));
    first = end;
  }
}

/// Turns over each shell that faces against the largest and is no cavity, as a mirrored part of an assembly does.
/// Returns the volume of them all.
double turn_reversed_shells(Shells shells, Crossings& rows) {
  constexpr double kLeastShareWithin = 0.98;
  const double facing = std::ranges::max(shells.volumes, {}, [](double volume) { return std::abs(volume); });
  const auto is_against = [&](std::size_t shell) { return shells.volumes[shell] * facing < 0; };
  // Each shell's paths, and how much of them lies within the shells that face as the largest does.
  std::vector<double> whole(shells.volumes.size());
  std::vector<double> within = whole;
  for (const std::vector<Crossing>& row : rows) {
    for_each_line(row, [&](std::span<const Crossing> line) {
      int winding = 0;
      double covered = 0;
      float last = 0;
      for (const Crossing& crossing : line) {
        if (winding != 0) covered += crossing.z - last;
        last = crossing.z;
        if (!is_against(crossing.shell)) winding += crossing.winding;
        whole[crossing.shell] += crossing.winding * static_cast<double>(crossing.z);
        within[crossing.shell] += crossing.winding * covered;
      }
    });
  }
  std::vector<int> signs(whole.size(), 1);
  double volume = 0;
  for (std::size_t shell = 0; shell < signs.size(); ++shell) {
    if (is_against(shell) && std::abs(within[shell]) < kLeastShareWithin * std::abs(whole[shell])) signs[shell] = -1;
    volume += signs[shell] * shells.volumes[shell];
  }
  for (std::vector<Crossing>& row : rows) {
    for (Crossing& crossing : row) crossing.winding *= signs[crossing.shell];
  }
  return std::abs(volume);
}

/// Inside is where the surface winds around the line. Where its triangles face both ways, every crossing changes sides.
void fill_line(std::span<const Crossing> line, int y, Volume& volume) {
  int balance = 0;
  for (const Crossing& crossing : line) balance += crossing.winding;
  int winding = 0;
  for (std::size_t i = 0; i + 1 < line.size(); ++i) {
    winding += line[i].winding;
    if (balance == 0 ? winding == 0 : i % 2 == 1) continue;
    for (int z = static_cast<int>(line[i].z); z <= static_cast<int>(line[i + 1].z); ++z) {
      const float length =
          std::min(line[i + 1].z, static_cast<float>(z + 1)) - std::max(line[i].z, static_cast<float>(z));
      volume.voxels[voxel_index(volume.size, line[i].column / kLinesAcross, y, z)] +=
          length / (kLinesAcross * kLinesAcross);
    }
  }
}

/// The least value within `reach` voxels along an axis.
std::vector<float> eroded_along(const std::vector<float>& values, std::ptrdiff_t stride, int reach) {
  std::vector<float> least = values;
  for (int step = -reach; step <= reach; ++step) {
    const std::ptrdiff_t offset = step * stride;
    // A row's ends are empty, so it does no harm to read on into the next.
    for (std::ptrdiff_t i = std::max<std::ptrdiff_t>(0, -offset);
         i < std::ssize(values) - std::max<std::ptrdiff_t>(0, offset); ++i)
      least[i] = std::min(least[i], values[i + offset]);
  }
  return least;
}

void hollow_out(Volume& volume, double thickness_mm) {
  constexpr double kCortexShare = 0.06;
  constexpr float kCoreDensity = 0.3F;
  const int reach = std::max(1, static_cast<int>(std::lround(kCortexShare * thickness_mm / volume.spacing().x())));
  std::vector<float> core = volume.voxels;
  for (const int stride : {1, volume.size[0], volume.size[0] * volume.size[1]})
    core = eroded_along(core, stride, reach);
  for (std::size_t i = 0; i < core.size(); ++i) volume.voxels[i] -= (1 - kCoreDensity) * core[i];
}

}  // namespace

double usual_voxel_mm(const Mesh& mesh) {
  constexpr double kVoxels = 4e6;
  constexpr double kMostAlong = 1000;
  const Vec3 sides = sides_around(mesh.box());
  return std::max(std::cbrt(sides.prod() / kVoxels), sides.maxCoeff() / kMostAlong);
}

Volume fill_mesh(const Mesh& mesh, Material material, double voxel_mm) {
  Volume volume = empty_grid_around(mesh.box(), voxel_mm);
  const Shells shells = shells_of(mesh);
  Crossings rows = crossings_of(mesh, shells, volume);
  const double enclosed = turn_reversed_shells(shells, rows);
  parallel_for(volume.size[1], 1, [&](int y) {
    for (int k = 0; k < kLinesAcross; ++k)
      for_each_line(rows[kLinesAcross * y + k], [&](std::span<const Crossing> line) { fill_line(line, y, volume); });
  });
  // A rod's diameter is four times its volume over its area.
  if (material == Material::bone) hollow_out(volume, 4 * enclosed / mesh.area());
  volume.material = material;
  measure_values(volume, Units::density);
  return volume;
}

}  // namespace rayfit
