#include "core/markers/ball.h"

#include "core/base/statistics.h"
#include "core/image/interpolation.h"

namespace rayfit {

std::optional<Vec2> middle_of_ball(const Image& image, const Camera& camera, const Vec3& near, double diameter_mm) {
  const Vec2 radius = diameter_mm / 2 * camera.pixel_size(camera.depth(near)).cwiseInverse();
  Vec2 middle = camera.project(near);
  const auto value_at = [&](const Vec2& radii) {
    const Vec2 pixel = middle + radii.cwiseProduct(radius);
    return interpolated(image.pixels, {image.width, image.height, 1}, Vec3(pixel.x(), pixel.y(), 0));
  };
  constexpr int kPoints = 32;
  const auto ring_at = [&](double radii) {
    std::vector<float> values;
    for (int k = 0; k < kPoints; ++k)
      values.push_back(value_at(Eigen::Rotation2Dd(2 * kPi * k / kPoints) * Vec2(radii, 0)));
    return values;
  };
  // Medians, as the rod that holds the ball crosses each ring.
  std::vector<float> outside = ring_at(2.2);
  const float around = median(outside);
  const float contrast = median(ring_at(0.25)) - around;
  for (float& value : outside) value = std::abs(value - around);
  const auto share_of = [&](float value) { return (value - around) / contrast; };
  // A ball fills its inner ring, as a wire does not.
  const auto within = std::ranges::count_if(ring_at(0.6), [&](float value) { return share_of(value) > 0.4; });
  if (!(std::abs(contrast) > 2 * median(outside) && within > 0.85 * kPoints && share_of(median(ring_at(1.3))) < 0.3))
    return std::nullopt;
  for (int round = 0; round < 3; ++round) {
    constexpr int kSteps = 24;
    Vec3 sum = Vec3::Zero();
    for (int y = -kSteps; y <= kSteps; ++y) {
      for (int x = -kSteps; x <= kSteps; ++x) {
        const Vec2 radii = 1.4 / kSteps * Vec2(x, y);
        // Its outline, which lies above a rod's contrast.
        sum += std::clamp(share_of(value_at(radii)) - 0.4F, 0.0F, 0.4F) * radii.homogeneous();
      }
    }
    middle += sum.hnormalized().cwiseProduct(radius);
  }
  return middle;
}

}  // namespace rayfit
