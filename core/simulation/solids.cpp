#include "core/simulation/solids.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace rayfit {
namespace {

constexpr double kBlendMm = 4;

double lattice_value(const Eigen::Vector3i& cell, int seed) {
  std::uint64_t bits = seed;
  for (const int index : cell) {
    bits = (bits + static_cast<std::uint32_t>(index) + 1) * 0x9E3779B97F4A7C15ULL;
    bits ^= bits >> 29U;
  }
  return static_cast<double>(bits >> 40U) / (1U << 23U) - 1;
}

}  // namespace

double Rod::distance(const Vec3& point) const {
  const Vec3 along = (to - from).cwiseQuotient(squash);
  const Vec3 offset = (point - from).cwiseQuotient(squash);
  const double t = std::clamp(offset.dot(along) / std::max(along.squaredNorm(), 1e-9), 0.0, 1.0);
  return ((offset - t * along).norm() - std::lerp(from_radius, to_radius, t)) * squash.minCoeff();
}

void Solid::add(const Rod& rod) {
  const Vec3 margin = (std::max(rod.from_radius, rod.to_radius) + 2 * kBlendMm / rod.squash.minCoeff()) * rod.squash;
  rods_.push_back(rod);
  reaches_.emplace_back(rod.from.cwiseMin(rod.to) - margin, rod.from.cwiseMax(rod.to) + margin);
  reach_.extend(reaches_.back());
}

double Solid::distance(const Vec3& point) const {
  double nearest = 1e3;
  if (!reach_.contains(point)) return nearest;
  for (std::size_t i = 0; i < rods_.size(); ++i) {
    if (!reaches_[i].contains(point)) continue;
    const double own = rods_[i].distance(point);
    const double closeness = std::max(0.0, 1 - std::abs(own - nearest) / kBlendMm);
    nearest = std::min(own, nearest) - closeness * closeness * kBlendMm / 4;
  }
  return nearest;
}

double texture(const Vec3& point, int seed) {
  const Vec3 floor = point.array().floor();
  const Eigen::Array3d t = (point - floor).array();
  const Eigen::Array3d upper = t * t * (3 - 2 * t);
  double value = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const Eigen::Vector3i side(corner % 2, corner / 2 % 2, corner / 4);
    value += (side.array() == 1).select(upper, 1 - upper).prod() * lattice_value(floor.cast<int>() + side, seed);
  }
  return value;
}

}  // namespace rayfit
