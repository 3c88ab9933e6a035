#include "core/image/thin_tool.h"

#include <Eigen/Eigenvalues>
#include <algorithm>

#include "core/base/statistics.h"
#include "core/image/filled_mesh.h"
#include "core/image/label_map.h"

namespace rayfit {
namespace {

/// Its x is the longest.
Mat3 main_axes_of(const Mesh& mesh) {
  const std::vector<Vec3> points = points_on(mesh, mesh.box().diagonal().norm() / 100);
  const Eigen::Map<const Eigen::Matrix3Xd> all(points[0].data(), 3, std::ssize(points));
  const Eigen::Matrix3Xd centred = all.colwise() - all.rowwise().mean();
  const Mat3 rising =
      Eigen::SelfAdjointEigenSolver<Mat3>().computeDirect(centred.lazyProduct(centred.transpose())).eigenvectors();
  Mat3 axes;
  axes << rising.col(2), rising.col(1), rising.col(2).cross(rising.col(1));
  return axes;
}

float most_around(const Volume& volume, int x, int y, int z) {
  float most = 0;
  for (int k = 0; k < 27; ++k) most = std::max(most, volume(x + k % 3 - 1, y + k / 3 % 3 - 1, z + k / 9 - 1));
  return most;
}

}  // namespace

Volume fill_tool(Mesh mesh, double pixel_mm) {
  const Mat3 volume_from_own = main_axes_of(mesh);
  for (Vec3& vertex : mesh.vertices) vertex = volume_from_own.transpose() * vertex;
  const double usual_mm = usual_voxel_mm(mesh);
  const double diameter_mm = 4 * std::abs(mesh.volume()) / mesh.area();
  // A wire that is sharper than the pixels would fall between their rays.
  const double wanted_mm =
      diameter_mm < pixel_mm ? std::min(0.9 * pixel_mm, 2.5 * diameter_mm) : std::min(usual_mm, diameter_mm / 4);
  Volume tool = fill_mesh(mesh, Material::metal, std::max(wanted_mm, usual_mm / 2));
  tool.volume_from_voxel = volume_from_own * tool.volume_from_voxel;
  return tool;
}

double least_tool_mask_mm(const Volume& tool) {
  std::vector<float> peaks;
  for (int z = 1; z + 1 < tool.size[2]; ++z) {
    for (int y = 1; y + 1 < tool.size[1]; ++y) {
      for (int x = 1; x + 1 < tool.size[0]; ++x) {
        if (tool(x, y, z) > 0 && tool(x, y, z) < 0.5F) peaks.push_back(most_around(tool, x, y, z));
      }
    }
  }
  const double peak = peaks.empty() ? 1 : quantile(peaks, 0.05);
  // The fainter a blurred wire is, the more its paths vary with where it lies among the voxels.
  return least_mask_mm(tool) * std::min(1.0, peak * (0.5 + peak));
}

}  // namespace rayfit
