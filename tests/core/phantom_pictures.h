#pragma once

#include <complex>
#include <map>
#include <random>

#include "core/base/filters.h"
#include "core/geometry/camera.h"

// Made-up pictures of a hole plate and a bead cube.
namespace rayfit {

/// Pincushion and S distortion of no polynomial's form, from a stored pixel to the ideal one.
inline Vec2 through_intensifier(const Vec2& stored, int side) {
  const Vec2 centre(0.51 * side, 0.48 * side);
  std::complex<double> z((stored - centre).x(), (stored - centre).y());
  const double squared = std::norm(z) / (side * side / 4.0);
  z *= std::polar(1 / (1 + 0.04 * squared), 0.025 * squared);
  return centre + Vec2(z.real(), z.imag());
}

inline Image with_blur_and_noise(const Image& sharp) {
  Image image = blur(sharp, 1.2);
  Random random(1);
  std::normal_distribution<float> normal;
  for (float& value : image.pixels) value += (12 + 1.5F * std::sqrt(value)) * normal(random);
  return image;
}

struct PlateLook {
  int side = 512;
  double pitch = 15;
  bool is_hexagonal = true;
  bool has_holes = true;
};

/// In a round field that is darker at its rim, and cut by two blades.
inline Image plate_picture(const PlateLook& look) {
  Eigen::Matrix2d basis;
  basis << 1, look.is_hexagonal ? 0.5 : 0, 0, look.is_hexagonal ? std::sqrt(0.75) : 1;
  basis = look.pitch * Eigen::Rotation2Dd(0.2).matrix() * basis;
  Image image(look.side, look.side);
  for (int i = 0; i < look.side * look.side; ++i) {
    const Vec2 pixel(i % look.side, i / look.side);
    const Vec2 in_lattice = basis.inverse() * through_intensifier(pixel, look.side);
    double distance = HUGE_VAL;
    for (int corner = 0; corner < 4; ++corner)
      distance = std::min(
          distance, (basis * (in_lattice.array().floor().matrix() + Vec2(corner % 2, corner / 2) - in_lattice)).norm());
    const double inside = std::clamp((look.has_holes ? 0.33 : 0.17) * look.pitch - distance + 0.5, 0.0, 1.0);
    const Vec2 place = pixel / (look.side / 2.0) - Vec2(1, 1);
    const bool is_lit = place.norm() < 0.98 && std::abs(place.x() + 0.15 * place.y()) < 0.8;
    image.pixels[i] = static_cast<float>(
        is_lit ? (1 - 0.6 * place.squaredNorm()) * (look.has_holes ? 1300 + 900 * inside : 2200 - 900 * inside) : 60);
  }
  return with_blur_and_noise(image);
}

struct CubeShot {
  explicit CubeShot(const Vec3& angles, bool is_mirrored = false) : camera(camera_at(angles, is_mirrored)) {
    Image sharp(camera.width(), camera.height(), 2000);
    for (int i = 0; i < 64; ++i) {
      const Vec3& bead = beads.emplace_back(40 * Eigen::Vector3i(i / 4 % 4, i / 16, i % 4).cast<double>());
      const double radius = 1.5 / camera.pixel_size(camera.depth(bead)).mean();
      const Vec2 centre = camera.project(bead);
      for (int n = 0; n < 21 * 21; ++n) {
        const Eigen::Vector2i at = centre.cast<int>() + Eigen::Vector2i(n % 21 - 10, n / 21 - 10);
        if (at.minCoeff() >= 0 && at.maxCoeff() < camera.width())
          sharp(at.x(), at.y()) *=
              static_cast<float>(1 - 0.6 * std::clamp(radius + 0.5 - (at.cast<double>() - centre).norm(), 0.0, 1.0));
      }
    }
    image = with_blur_and_noise(sharp);
    Random random(4);
    for (const int bead : {21, 25, 38, 43})
      clicks[bead] = camera.project(beads[bead]) + 1.5 * random_normal_vector(random).head<2>();
  }

  static Camera camera_at(const Vec3& angles, bool is_mirrored) {
    const Mat3 axes = rotation_from_angles(angles);
    const Vec3 middle = Vec3::Constant(60);
    const Camera camera =
        Camera::from_detector(middle - axes * Vec3(15, -10, 850), middle + axes * Vec3(-140, -140, 250),
                              0.35 * axes.col(0), 0.35 * axes.col(1), 800, 800);
    return is_mirrored ? camera.mirrored() : camera;
  }

  /// The worst between the beads.
  [[nodiscard]] double error_of(const Camera& found) const {
    double worst = 0;
    for (const Vec3& bead : beads) {
      const Vec3 place = bead * 0.9 + Vec3::Constant(6);
      worst = std::max(worst, (found.project(place) - camera.project(place)).norm());
    }
    return worst;
  }

  Camera camera;
  std::vector<Vec3> beads;
  Image image;
  std::map<int, Vec2> clicks;
};

}  // namespace rayfit
