#include "core/simulation/phantom.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"
#include "core/simulation/solids.h"
#include "core/simulation/thorax.h"

namespace rayfit {
namespace {

/// Lays out one individual, in LPS mm.
class Anatomy {
 public:
  explicit Anatomy(const PhantomOptions& options) : random_(options.seed) {
    switch (options.kind) {
      case PhantomKind::pelvis:
        add_pelvis();
        for (int level = 0; level < 4; ++level) add_vertebra({0, 22 - 3.0 * level, 34 + 29.0 * level});
        break;
      case PhantomKind::spine:
        for (int level = -4; level <= 4; ++level)
          add_vertebra({0.25 * level * level, 20 + 0.4 * level * level, 29.0 * level});
        break;
      case PhantomKind::femur:
        add_femur();
        break;
      case PhantomKind::tibia:
        add_tibia();
        break;
      case PhantomKind::chest:
        bones = thorax.emplace(random_).bones();
        break;
    }
    for (int pocket = 0; pocket < 7; ++pocket) {
      const Vec3 place = Vec3(0, -32, 0) + random_normal_vector(random_).cwiseProduct(Vec3(35, 8, 45));
      gas.add({place, near(place, 9), vary(7), vary(5)});
    }
  }

  std::vector<Solid> bones;
  Solid gas;
  std::optional<Thorax> thorax;

 private:
  Vec3 near(const Vec3& place, double mm = 1.5) { return place + mm * random_normal_vector(random_); }
  double vary(double size) { return size * std::uniform_real_distribution<double>(0.9, 1.1)(random_); }
  void rod(const Vec3& from, const Vec3& to, double from_radius, double to_radius, const Vec3& squash = Vec3::Ones()) {
    bones.back().add({near(from), near(to), vary(from_radius), vary(to_radius), squash});
  }

  void add_vertebra(const Vec3& at) {
    bones.emplace_back();
    for (const double z : {-6, 6}) rod(at + Vec3(-4, 0, z), at + Vec3(4, 0, z), 16, 16, {1, 0.95, 0.4});
    rod(at, at, 15, 15, {1.1, 0.9, 0.6});
    for (const double side : {-1, 1}) {
      rod(at + Vec3(11 * side, 10, 3), at + Vec3(12 * side, 25, 2), 4, 4.5);
      rod(at + Vec3(12 * side, 25, 2), at + Vec3(0, 33, -3), 4.5, 4);
      rod(at + Vec3(12 * side, 23, 2), at + Vec3(36 * side, 27, 4), 4, 3);
    }
    rod(at + Vec3(0, 33, -3), at + Vec3(0, 52, -10), 6, 7, {0.5, 1, 1});
  }

  void add_pelvis() {
    bones.emplace_back();
    rod({0, 28, 6}, {0, 48, -42}, 21, 7, {1.5, 0.7, 0.8});
    for (const double side : {-1, 1}) {
      bones.emplace_back();
      const auto at = [&](double x, double y, double z) { return Vec3(side * x, y, z); };
      const Vec3 socket = at(66, -8, -40);
      const std::array crest{at(36, 44, 14), at(56, 34, 36), at(76, 14, 44), at(88, -10, 36), at(88, -32, 16)};
      for (std::size_t i = 0; i < crest.size(); ++i) {
        rod(socket + Vec3(0, 6, 12), crest[i], 8, 5);
        if (i == 0) continue;
        rod(crest[i - 1], crest[i], 5.5, 5.5);
        rod(socket + Vec3(0, 6, 16), (crest[i - 1] + crest[i]) / 2, 5, 4);
      }
      rod(socket, socket, 17, 17);
      rod(socket, at(7, -44, -54), 8, 7);
      rod(socket, at(48, 10, -80), 10, 9);
      rod(at(48, 10, -80), at(8, -40, -66), 6, 5);
      bones.emplace_back();
      rod(socket + at(12, 0, -14), socket + at(32, 4, -34), 14, 11);
      rod(socket + at(34, 4, -34), socket + at(28, 0, -90), 14, 11);
    }
  }

  void add_femur() {
    bones.emplace_back();
    rod({1, -3, 66}, {0, 0, 18}, 10, 13);
    rod({0, 0, 20}, {0, 1, 4}, 13, 16, {1.3, 0.9, 0.6});
    rod({-13, -4, 0}, {-14, 10, -1}, 11, 12, {0.75, 1, 1});
    rod({13, -7, 2}, {12, 8, 2}, 10, 10, {0.75, 1, 1});
    rod({-20, 3, 12}, {-22, 4, 14}, 4, 3);
  }

  void add_tibia() {
    bones.emplace_back();
    rod({0, 0, -14}, {3, 2, -66}, 13, 8);
    rod({-10, 2, -6}, {11, 0, -6}, 17, 15, {1, 1, 0.45});
    rod({3, -12, -18}, {3, -5, -50}, 5, 2.5);
    rod({17, 10, -14}, {20, 12, -30}, 6, 4);
    rod({-2, 1, 1}, {3, 2, 2}, 3, 2.5);
  }

  Random random_;
};

class PhantomField {
 public:
  explicit PhantomField(const PhantomOptions& options) : options_(options), anatomy_(options) {}

  /// Density above that of the soft tissue around, in HU.
  [[nodiscard]] double bone(const Vec3& point) const {
    double distance = 1e3;
    for (const Solid& solid : anatomy_.bones) distance = std::min(distance, solid.distance(point));
    if (distance > 2 + options_.voxel_mm) return 0;
    distance += 0.9 * texture(point / 9, options_.seed);
    const double marrow =
        230 + 130 * texture(point / 3.5, options_.seed + 1) + 60 * texture(point / 8, options_.seed + 2);
    const double cortex_mm = 1.9 + 0.8 * texture(point / 14, options_.seed + 3);
    return 1000 * inside(distance) + (marrow - 1000) * inside(distance + cortex_mm);
  }

  [[nodiscard]] double trunk_hu(const Vec3& point) const {
    // Soft tissue does not lie for the X-ray quite as it did for the CT.
    const Vec3 soft = point + (options_.as_scanned ? Vec3::Zero() : Vec3(2, -3, 3));
    if (anatomy_.thorax) return anatomy_.thorax->soft_hu((point + soft) / 2, options_.voxel_mm) + bone(point);
    const double skin = (std::hypot(soft.x() / (120 - 0.06 * soft.z()), (soft.y() - 4) / 80) - 1) * 80;
    const double couch = std::abs(point.y() - 98 + point.x() * point.x() / 1500) - 1.5;
    if (skin > options_.voxel_mm) return -1000 + (options_.as_scanned ? 1300 * inside(couch) : 0);
    const double tissue = 900 * inside(skin) + 140 * inside(skin + 12 + 4 * texture(soft / 30, options_.seed + 4));
    const double in_bone = bone(point);
    return -1000 + tissue * (in_bone > 0 ? 1 : 1 - inside(anatomy_.gas.distance(soft))) + in_bone;
  }

 private:
  /// The share of a voxel that lies within a surface at this distance.
  [[nodiscard]] double inside(double distance) const {
    return std::clamp(0.5 - distance / (1.2 * options_.voxel_mm), 0.0, 1.0);
  }

  PhantomOptions options_;
  Anatomy anatomy_;
};

Eigen::AlignedBox3d box_of(const PhantomOptions& options) {
  if (options.kind == PhantomKind::femur) return {Vec3(-32, -28, -20), Vec3(32, 32, 60)};
  if (options.kind == PhantomKind::tibia) return {Vec3(-34, -26, -62), Vec3(34, 26, 12)};
  if (options.kind == PhantomKind::chest)
    return {Vec3(-190, -115, options.as_scanned ? -160 : -215), Vec3(190, 120, options.as_scanned ? 160 : 215)};
  const double half_length = options.as_scanned ? 85 : 150;
  return {Vec3(-130, -82, -half_length), Vec3(130, options.as_scanned ? 102 : 90, half_length)};
}

}  // namespace

Volume make_phantom(const PhantomOptions& options) {
  constexpr double kStep = 8;  // coarse values keep the sample's file small
  const PhantomField field(options);
  const Eigen::AlignedBox3d box = box_of(options);
  Volume volume;
  for (int axis = 0; axis < 3; ++axis) volume.size[axis] = static_cast<int>(box.sizes()[axis] / options.voxel_mm) + 1;
  volume.volume_from_voxel.translate(box.min()).scale(options.voxel_mm);
  volume.voxels.resize(voxel_count(volume.size));
  parallel_for(volume.size[2], 1, [&](int z) {
    for (int y = 0; y < volume.size[1]; ++y) {
      for (int x = 0; x < volume.size[0]; ++x) {
        const Vec3 point = volume.volume_from_voxel * Vec3(x, y, z);
        const double value = is_trunk(options.kind) ? field.trunk_hu(point) : field.bone(point);
        volume.voxels[voxel_index(volume.size, x, y, z)] = static_cast<float>(kStep * std::round(value / kStep));
      }
    }
  });
  measure_values(volume, is_trunk(options.kind) ? Units::hu : Units::density);
  return volume;
}

}  // namespace rayfit
