#include "core/image/surface.h"

#include <cmath>

namespace rayfit {
namespace {

bool is_kept(const Survey& survey, const Eigen::Vector3i& voxel) {
  const auto cell = [&](int axis) { return std::min(voxel[axis] / survey.cell[axis], survey.keep_size[axis] - 1); };
  return survey.keep.empty() || survey.keep[voxel_index(survey.keep_size, cell(0), cell(1), cell(2))] != 0;
}

}  // namespace

Surface surface_of(const Volume& volume, const Survey& survey) {
  constexpr double kMostVoxels = 4e6;
  constexpr float kLeastBoneHu = 180;
  const auto factor = static_cast<int>(std::ceil(std::cbrt(static_cast<double>(volume.voxels.size()) / kMostVoxels)));
  const std::optional<Volume> binned = factor > 1 ? std::optional(bin_voxels(volume, factor)) : std::nullopt;
  const Volume& grid = binned ? *binned : volume;
  const float level = volume.units == Units::hu ? kLeastBoneHu : (volume.material ? 0.5F : 0.15F) * volume.highest;
  const auto value = [&](const Eigen::Vector3i& at) {
    const bool is_inside = at.minCoeff() >= 0 && (at.array() < Eigen::Array3i(grid.size.data())).all();
    return is_inside ? grid(at.x(), at.y(), at.z()) : grid.empty_value();
  };
  const Mat3 normal_from_slope = -grid.volume_from_voxel.linear().inverse().transpose();
  Surface surface{.spacing_mm = static_cast<float>(grid.spacing().maxCoeff())};
  const auto add_if_on_skin = [&](const Eigen::Vector3i& at) {
    Vec3 slope;
    float least = level;
    for (int axis = 0; axis < 3; ++axis) {
      const float before = value(at - Eigen::Vector3i::Unit(axis));
      const float after = value(at + Eigen::Vector3i::Unit(axis));
      slope[axis] = after - before;
      least = std::min({least, before, after});
    }
    if (least < level && is_kept(survey, factor * at))
      surface.discs.push_back({(grid.volume_from_voxel * at.cast<double>()).cast<float>(),
                               (normal_from_slope * slope).normalized().cast<float>()});
  };
  for (int z = 0; z < grid.size[2]; ++z) {
    for (int y = 0; y < grid.size[1]; ++y) {
      for (int x = 0; x < grid.size[0]; ++x) {
        if (grid(x, y, z) > level) add_if_on_skin({x, y, z});
      }
    }
  }
  return surface;
}

}  // namespace rayfit
