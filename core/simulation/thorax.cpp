#include "core/simulation/thorax.h"

#include <algorithm>
#include <cmath>

namespace rayfit {
namespace {

constexpr double kApexMm = 150;

/// The rib cage's half width and half depth at a height.
Vec2 cage_radii(double z) {
  const double below_apex = std::clamp((kApexMm - z) / 240, 1e-4, 1.0);
  const double share = std::pow(1 - (1 - below_apex) * (1 - below_apex), 0.45);
  return share * Vec2(138, 88);
}

/// The spine's curve, which the cage's back follows.
double spine_depth(double z) { return 52 - z * z / 1100; }

Vec2 cage_middle(double z) { return {0, spine_depth(z) + 30 - cage_radii(z).y()}; }

/// About the distance from an ellipse in the axial plane.
double distance_outside(const Vec3& point, const Vec2& middle, const Vec2& radii) {
  return ((point.head<2>() - middle).cwiseQuotient(radii).norm() - 1) * radii.mean();
}

/// The larger of two distances, rounded off over `mm`.
double smooth_max(double a, double b, double mm) {
  const double closeness = std::max(0.0, 1 - std::abs(a - b) / mm);
  return std::max(a, b) + closeness * closeness * mm / 4;
}

Vec3 jittered(const Vec3& place, double mm, Random& random) { return place + mm * random_normal_vector(random); }

}  // namespace

Thorax::Thorax(Random& random) {
  double z = 214;
  for (int number = -3; z > -230; ++number) {
    const double scale = 0.66 + 0.028 * number;
    const Vec3 at = jittered({3 * std::sin(z / 70), spine_depth(z), z}, 0.5, random);
    add_vertebra(at, std::max(scale, 0.62), random);
    for (const double side : {-1, 1}) {
      if (number >= 1 && number <= 12) add_rib(at, number, side, random);
    }
    z -= 18.5 + 0.75 * std::max(number, -1);
  }
  for (const double side : {-1, 1}) {
    add_shoulder(side, random);
    const Vec3 hilum(38 * side, 8, 32 + 8 * side);
    airways_.add({{0, 8, 70}, hilum, 6.5, 4.5});
    for (int branch = 0; branch < 9; ++branch) {
      const double elevation = radians(72 - 18 * branch);
      const Vec3 heading(side * std::cos(elevation), 0.55 * (branch % 3 - 1), std::sin(elevation));
      vessels_.emplace_back();
      add_vessels(hilum, jittered(30 * heading, 2, random), 3.2 + 0.15 * branch, random);
    }
  }
  bones_.emplace_back().add({{0, -42, 95}, {0, -62, 55}, 15, 11, {1.2, 0.5, 1}});
  bones_.back().add({{0, -62, 55}, {0, -90, -35}, 11, 12, {1.1, 0.5, 1}});

  airways_.add({{0, -14, 220}, {0, 8, 70}, 8, 8});
  mediastinum_.add({{4, -18, -18}, jittered({38, -36, -46}, 2, random), 50, 44});  // the heart
  mediastinum_.add({{-4, 0, 160}, {-4, -6, 0}, 21, 30, {1, 1.5, 1}});
  mediastinum_.add({{0, -14, 66}, {22, 26, 72}, 16, 15});  // the aorta's arch, and its way down
  mediastinum_.add({{22, 26, 72}, {12, 30, -130}, 14, 12});
  mediastinum_.add({{0, 40, 160}, {0, 56, -150}, 19, 24, {1, 2, 1}});
}

void Thorax::add_vertebra(const Vec3& at, double scale, Random& random) {
  Solid& bone = bones_.emplace_back();
  const auto rod = [&](const Vec3& from, const Vec3& to, double radius, const Vec3& squash = Vec3::Ones()) {
    bone.add({at + scale * from, jittered(at + scale * to, 0.5, random), scale * radius, scale * radius, squash});
  };
  for (const double z : {-6, 6}) rod({-4, 0, z}, {4, 0, z}, 16, {1, 0.95, 0.33});
  rod({0, 0, 0}, {0, 0, 0}, 15, {1.1, 0.9, 0.6});
  for (const double side : {-1, 1}) {
    rod({11 * side, 10, 3}, {12 * side, 25, 2}, 4);
    rod({12 * side, 25, 2}, {0, 33, -3}, 4.5);
    rod({12 * side, 24, 2}, {36 * side, 34, 5}, 4.5);
  }
  rod({0, 33, -3}, {0, 54, -22}, 5.5, {0.6, 1, 1});
}

void Thorax::add_rib(const Vec3& vertebra, int number, double side, Random& random) {
  constexpr int kPieces = 16;
  const double end = radians(number <= 8 ? 142 : 142 - 19 * (number - 8));
  const double fall = 34 + 5.5 * std::min(number, 8) + std::normal_distribution<double>(0, 2)(random);
  Solid& bone = bones_.emplace_back();
  Vec3 last = vertebra + Vec3(14 * side, 8, 3);
  for (int piece = 1; piece <= kPieces; ++piece) {
    const double angle = std::lerp(radians(20), end, (piece - 1.0) / (kPieces - 1));
    const double z = vertebra.z() + 7 - fall * std::pow(angle / radians(142), 1.7);
    const Vec2 round = cage_middle(z) + cage_radii(z).cwiseProduct(Vec2(side * std::sin(angle), std::cos(angle)));
    const Vec3 next = jittered({round.x(), round.y(), z}, 0.25, random);
    bone.add({last, next, 4.6, 4.6, {0.6, 0.6, 1}});
    last = next;
  }
}

void Thorax::add_shoulder(double side, Random& random) {
  const auto at = [&](double x, double y, double z) { return jittered({side * x, y, z}, 1, random); };
  const std::array collarbone{at(20, -42, 102), at(55, -44, 112), at(90, -28, 126), at(120, -6, 134), at(152, 0, 138)};
  bones_.emplace_back();
  for (std::size_t i = 1; i < collarbone.size(); ++i)
    bones_.back().add({collarbone[i - 1], collarbone[i], i == 1 ? 8.5 : 6, 6});
  const Vec3 socket = at(142, 18, 108);
  bones_.emplace_back().add({socket, at(108, 72, 5), 9, 4});
  bones_.back().add({at(160, 12, 134), at(84, 70, 112), 6, 3});
  bones_.back().add({socket, at(100, 58, 104), 8, 3});
  bones_.emplace_back().add({at(170, 10, 108), at(172, 10, 104), 20, 20});
  bones_.back().add({at(176, 10, 96), at(205, 10, -20), 14, 10});
}

void Thorax::add_vessels(const Vec3& from, const Vec3& step, double radius, Random& random) {
  constexpr double kTaper = 0.72;
  vessels_.back().add({from, from + step, radius, kTaper * radius});
  for (int branch = 0; branch < 2 && radius > 1.1; ++branch)
    add_vessels(from + step, jittered(0.82 * step, 0.27 * step.norm(), random), kTaper * radius, random);
}

double Thorax::soft_hu(const Vec3& point, double voxel_mm) const {
  const auto inside = [&](double distance) { return std::clamp(0.5 - distance / (1.2 * voxel_mm), 0.0, 1.0); };
  const double z = point.z();
  const double shoulders = 1 / (1 + std::exp((70 - z) / 22));
  const double trunk = distance_outside(point, {0, 2}, {160 + 48 * shoulders, 108 - 26 * shoulders});
  const double skin = -smooth_max(-smooth_max(trunk, z - 186 + 0.17 * std::abs(point.x()), 50),
                                  -distance_outside(point, {0, 8}, {56, 58}), 30);
  if (skin > voxel_mm) return -1000;

  const double side = std::copysign(1, point.x());
  const double dome = std::max(-62 - 9 * side - (point.head<2>() - Vec2(62 * side, -14)).squaredNorm() / 105,
                               -80 - point.head<2>().squaredNorm() / 160);
  const double wall = std::max(distance_outside(point, cage_middle(z), cage_radii(z)) + 5, z - kApexMm + 8);
  const double lung = inside(smooth_max(smooth_max(wall, dome - z, 6), -mediastinum_.distance(point), 6));
  double vessel = 1e3;
  for (std::size_t i = 0; lung > 0 && i < vessels_.size(); ++i) vessel = std::min(vessel, vessels_[i].distance(point));
  const double tissue = 900 * inside(skin) + 140 * inside(skin + 9);
  const double air = std::max(0.84 * lung * (1 - inside(vessel)), inside(airways_.distance(point)));
  return -1000 + tissue * (1 - air);
}

}  // namespace rayfit
