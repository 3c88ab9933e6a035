#include "core/image/silhouette.h"

#include <algorithm>
#include <cmath>

namespace rayfit {
namespace {

/// Calls `visit(voxel)` for each voxel above 0 that has a face on the outside. They make the whole projection.
template <class Visit>
void for_each_on_surface(const Volume& mask, const Visit& visit) {
  const auto is_set = [&](int x, int y, int z) {
    return x >= 0 && y >= 0 && z >= 0 && x < mask.size[0] && y < mask.size[1] && z < mask.size[2] && mask(x, y, z) > 0;
  };
  for (int z = 0; z < mask.size[2]; ++z) {
    for (int y = 0; y < mask.size[1]; ++y) {
      for (int x = 0; x < mask.size[0]; ++x) {
        if (mask(x, y, z) > 0 && !(is_set(x - 1, y, z) && is_set(x + 1, y, z) && is_set(x, y - 1, z) &&
                                   is_set(x, y + 1, z) && is_set(x, y, z - 1) && is_set(x, y, z + 1)))
          visit(Vec3(x, y, z));
      }
    }
  }
}

void fill_span(Image& image, int row, double left, double right) {
  const auto column = [&](double x) { return static_cast<int>(std::clamp<double>(x, 0, image.width)); };
  if (row >= 0 && row < image.height)
    std::fill(image.row(row) + column(std::ceil(left)), image.row(row) + column(std::floor(right) + 1), 1.0F);
}

/// By an ellipse with these half-axes in pixels.
Image grown(const Image& footprint, const Vec2& radii) {
  Image wider = footprint;
  const int reach = static_cast<int>(std::min<double>(radii.y(), footprint.height));
  for (int y = 0; y < footprint.height; ++y) {
    const float* row = footprint.row(y);
    const float* last = row + footprint.width;
    for (const float* begin = std::find(row, last, 1.0F); begin != last;) {
      const float* end = std::find(begin, last, 0.0F);
      for (int up = -reach; up <= reach; ++up) {
        const double half = radii.x() * std::sqrt(1 - std::pow(up / radii.y(), 2));
        fill_span(wider, y + up, static_cast<double>(begin - row) - half, static_cast<double>(end - row - 1) + half);
      }
      begin = std::find(end, last, 1.0F);
    }
  }
  return wider;
}

}  // namespace

Eigen::AlignedBox3d occupied_box(const Volume& mask) {
  Eigen::AlignedBox3d box;
  for_each_on_surface(mask, [&](const Vec3& voxel) { box.extend(mask.volume_from_voxel * voxel); });
  return box;
}

Image silhouette(const Volume& mask, const Rigid& world_from_volume, const Camera& camera, double margin_mm) {
  const Mat34 pixel_from_voxel = camera.projection() * (world_from_volume * mask.volume_from_voxel).matrix();
  Image footprint(camera.width(), camera.height());
  for_each_on_surface(mask, [&](const Vec3& voxel) {
    const Vec3 seen = pixel_from_voxel * voxel.homogeneous();
    if (!(seen.z() > 1)) return;
    const Vec2 pixel = seen.hnormalized();
    // The box around the voxel's own projection.
    const Vec2 half = (pixel_from_voxel.topLeftCorner<2, 3>() - pixel * pixel_from_voxel.bottomLeftCorner<1, 3>())
                          .cwiseAbs()
                          .rowwise()
                          .sum() /
                      (2 * seen.z());
    const auto row_at = [&](double y) { return static_cast<int>(std::clamp<double>(y, -1, footprint.height)); };
    for (int row = row_at(std::ceil(pixel.y() - half.y())); row <= row_at(std::floor(pixel.y() + half.y())); ++row)
      fill_span(footprint, row, pixel.x() - half.x(), pixel.x() + half.x());
  });
  if (!(margin_mm > 0)) return footprint;
  return grown(
      footprint,
      margin_mm * camera.pixel_size(std::max(camera.depth(world_from_volume * mask.centre()), 1.0)).cwiseInverse());
}

}  // namespace rayfit
