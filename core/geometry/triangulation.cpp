#include "core/geometry/triangulation.h"

#include "core/geometry/camera.h"

namespace rayfit {

std::optional<Crossing> triangulate(std::span<const SightLine> lines, std::span<const double> variances) {
  Mat3 precision = Mat3::Zero();
  Vec3 pull = Vec3::Zero();
  double widest_sine = 0;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const Mat3 across = (Mat3::Identity() - lines[i].direction * lines[i].direction.transpose()) / variances[i];
    precision += across;
    pull += across * lines[i].source;
    widest_sine = std::max(widest_sine, lines[i].direction.cross(lines[0].direction).norm());
  }
  if (!(widest_sine >= kLeastParallaxSine)) return std::nullopt;
  const Crossing crossing{precision.inverse() * pull, precision.inverse()};
  const auto is_ahead = [&](const SightLine& line) { return line.direction.dot(crossing.place - line.source) > 0; };
  return std::ranges::all_of(lines, is_ahead) ? std::optional(crossing) : std::nullopt;
}

}  // namespace rayfit
