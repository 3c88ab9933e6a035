#include "core/simulation/knee.h"

#include "core/base/parallel.h"
#include "core/image/surface.h"
#include "core/simulation/solids.h"

namespace rayfit {
namespace {

template <class Distance>
Mesh mesh_within(const Vec3& corner, const Size3& size, const Distance& distance) {
  Volume volume{
      size,           Affine(Eigen::Translation3d(corner)), std::vector<float>(voxel_count(size)), Units::density, 1,
      Material::metal};
  parallel_for(size[2], 4, [&](int z) {
    for (int y = 0; y < size[1]; ++y) {
      for (int x = 0; x < size[0]; ++x)
        volume.voxels[voxel_index(size, x, y, z)] = static_cast<float>(0.5 - distance(Vec3(corner + Vec3(x, y, z))));
    }
  });
  return *surface_of(volume, {});
}

}  // namespace

Mesh femoral_component() {
  return mesh_within({-27.3, -27.3, -40.3}, {62, 70, 82}, [](const Vec3& point) {
    const Vec3 half(point.x(), point.y(), std::abs(point.z()) - kCondyleOffsetMm);
    const double condyle = std::max({half.norm() - kCondyleRadiusMm, std::abs(half.z()) - 13, point.y() - 12,
                                     std::min(17 - std::abs(point.x()), point.y() + 15)});
    // The flange is higher on the lateral side, and the pegs differ, so that it is not its own mirror image.
    const double flange = std::min(Rod{{21, -6, 12}, {24, 30, 14}, 15, 8, {0.35, 1, 1}}.distance(point),
                                   Rod{{21, -6, -12}, {23, 14, -8}, 15, 10, {0.35, 1, 1}}.distance(point));
    const double pegs = std::min(Rod{{-2, -17, 22}, {-2, 6, 22}, 3, 2.5}.distance(point),
                                 Rod{{2, -17, -22}, {2, -4, -22}, 3, 2.5}.distance(point));
    return std::min({condyle, flange, pegs});
  });
}

Mesh tibial_tray() {
  return mesh_within({-28.3, -46.3, -41}, {58, 50, 83}, [](const Vec3& point) {
    const double rim = 25 * (std::hypot(point.x() / 25, point.z() / 38) - 1);
    const double notch = 9 - std::hypot(point.x() + 24, point.z());
    const double plate = std::max({rim, notch, std::abs(point.y() + 2.2) - 2.2});
    const Vec3 half(point.x(), point.y(), std::abs(point.z()));
    const double keel = std::min(Rod{{4, -4, 0}, {1, -37, 0}, 8, 5}.distance(point),
                                 Rod{{-6, -3, 19}, {2, -20, 3}, 5, 6, {0.45, 1, 1}}.distance(half));
    return std::min(plate, std::max(keel, point.y() + 1));
  });
}

Rigid tray_from_femur(double flexion_degrees) {
  const Mat3 turn = rotation_from_vector(radians(-0.12 * flexion_degrees) * Vec3::UnitY()) *
                    rotation_from_vector(radians(flexion_degrees) * Vec3::UnitZ());
  return motion_about(Vec3::Zero(), turn, {3 - 0.08 * flexion_degrees, kCondyleRadiusMm + kInsertMm, 0});
}

}  // namespace rayfit
