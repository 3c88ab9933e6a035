#include "core/screws/frustum.h"

namespace rayfit {

bool Frustum::is_same_as(const Frustum& other) const {
  return (from - other.from).norm() + (to - other.to).norm() + std::abs(from_radius - other.from_radius) +
             std::abs(to_radius - other.to_radius) + std::abs(density - other.density) <
         1e-7;
}

void ProjectedParts::add(std::span<const Frustum> parts, const Camera& camera) {
  constexpr double kFarPixels = 1e6;
  rays_.reserve(rays_.size() + parts.size());
  for (const Frustum& part : parts) {
    const double length = (part.to - part.from).norm();
    const double depth = camera.depth(part.from);
    const double nearest = std::min(depth, camera.depth(part.to));
    if (!(length > 1e-3 && nearest > 1)) continue;
    const Vec2 from = camera.project(part.from);
    const Vec2 to = camera.project(part.to);
    const Vec2 margin =
        1.1 * std::max(part.from_radius, part.to_radius) * camera.pixel_size(nearest).cwiseInverse().array() + 1.5;
    if (!(from.norm() + to.norm() + margin.norm() < kFarPixels)) continue;
    footprint_.extend((from.cwiseMin(to) - margin).cast<int>().eval());
    footprint_.extend((from.cwiseMax(to) + margin).cast<int>().eval());

    const Vec3 along = (part.to - part.from) / length;
    const Vec3 across = along.unitOrthogonal();
    Mat3 part_from_world;
    part_from_world << across.transpose(), along.cross(across).transpose(), along.transpose();
    // Rays start beside the part, where floats are precise enough.
    const Vec2 first = from.array().round();
    const auto ramps_of = [&](const auto& field) {
      Mat3 values;
      values << field(first), field(first + Vec2::UnitX()), field(first + Vec2::UnitY());
      values.rightCols<2>().colwise() -= values.col(0).eval();
      const Eigen::Matrix3f own = (part_from_world * values).cast<float>();
      std::array<cpu::Ramp, 3> ramps{};
      for (int k = 0; k < 3; ++k) ramps[k] = {own(k, 0), own(k, 1), own(k, 2)};
      return ramps;
    };
    const auto pair_of = [](const Vec2& both) {
      return std::array{static_cast<float>(both.x()), static_cast<float>(both.y())};
    };
    const double squared = part.from_radius * part.from_radius;
    rays_.push_back({static_cast<int>(first.x()), static_cast<int>(first.y()),
                     ramps_of([&](const Vec2& pixel) { return Vec3(camera.point_at(pixel, depth) - part.from); }),
                     ramps_of([&](const Vec2& pixel) { return Vec3(camera.ray(pixel)); }), static_cast<float>(length),
                     static_cast<float>(squared),
                     static_cast<float>((part.to_radius * part.to_radius - squared) / length),
                     static_cast<float>(part.density * camera.ray((from + to) / 2).norm()), pair_of(from), pair_of(to),
                     pair_of(margin)});
  }
}

PixelBox ProjectedParts::footprint_in(int first_row, int last_row) const {
  PixelBox box;
  for (const cpu::FrustumRays& rays : rays_) {
    if (const auto [first, last] = rays.columns_in(first_row, last_row); first <= last)
      box.extend(Eigen::Vector2i(first, first_row)).extend(Eigen::Vector2i(last, last_row));
  }
  return box;
}

void ProjectedParts::add_to(PixelArray& path, const Eigen::Vector2i& corner, float sign) const {
  for (const cpu::FrustumRays& rays : rays_) cpu::add_frustum(rays, sign, corner.x(), corner.y(), rows_of(path));
}

}  // namespace rayfit
