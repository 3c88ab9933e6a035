#include "core/geometry/mixture.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace rayfit {
namespace {

/// The squared distance as a chi-squared of the same mean and variance, by Wilson and Hilferty's formula.
double share_within(const Component& one, const Vec3& centre, double radius) {
  const Vec3 offset = one.mean - centre;
  const double mean = one.covariance.trace() + offset.squaredNorm() + 1e-18;
  const double variance = 2 * one.covariance.squaredNorm() + 4 * offset.dot(one.covariance * offset);
  const double spread = variance / (9 * mean * mean) + 1e-18;
  return std::erfc((1 - spread - std::cbrt(radius * radius / mean)) / std::sqrt(spread) / std::numbers::sqrt2) / 2;
}

}  // namespace

double radius_about(std::span<const Component> mixture, const Vec3& centre) {
  constexpr double kConfidence = 0.95;
  double most = 0;
  for (const Component& one : mixture)
    most += one.weight * ((one.mean - centre).norm() + std::sqrt(one.covariance.trace()));
  most /= 1 - kConfidence;  // by Markov's inequality
  double least = 0;
  for (int halving = 0; halving < 30; ++halving) {
    const double radius = (least + most) / 2;
    double share = 0;
    for (const Component& one : mixture) share += one.weight * share_within(one, centre, radius);
    (share < kConfidence ? least : most) = radius;
  }
  return most;
}

Vec3 mode_of(std::span<const Component> mixture, double within_mm) {
  Component heaviest;
  for (const Component& middle : mixture) {
    Component cluster;
    for (const Component& one : mixture) {
      if (!((one.mean - middle.mean).norm() < within_mm)) continue;
      cluster.weight += one.weight;
      cluster.mean += one.weight * one.mean;
    }
    if (cluster.weight > heaviest.weight) heaviest = {cluster.weight, cluster.mean / cluster.weight};
  }
  return heaviest.mean;
}

}  // namespace rayfit
