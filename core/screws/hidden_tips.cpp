// The part of `ScrewFit` for a tip that one of two views shows only within another screw's shadow.
#include <algorithm>

#include "core/base/parallel.h"
#include "core/screws/screw_fit.h"

namespace rayfit {
namespace {

bool is_hidden(const Segment& axis, const ScrewBodies& others, const Camera& camera) {
  const auto lies_on = [&](const Vec3& point, const ScrewBody& other) {
    const Vec3 ray = camera.ray_to(point).normalized();
    const auto across = [&](const Vec3& place) { return Vec3(place - (place - point).dot(ray) * ray); };
    return std::ranges::any_of(other.parts(0), [&](const Frustum& part) {
      const Segment shadow{across(part.from), across(part.to)};
      const Vec3 nearest = shadow.at(std::clamp(shadow.along(point), 0.0, shadow.length()));
      return (nearest - point).norm() < std::max(part.to_radius, other.screw().diameter_mm / 2);
    });
  };
  return std::ranges::any_of(others, [&](const ScrewBody& other) {
    return lies_on(axis.at(axis.length() - 2), other) && lies_on(axis.at(axis.length() - 10), other);
  });
}

}  // namespace

bool ScrewFit::slide_hidden_tip(int screw, std::size_t view) {
  const ScrewBody now = bodies_[screw].value();
  const ScrewBodies others = bodies_but(std::array{screw});
  if (!is_hidden(now.axis(), others, cameras_[view])) return false;
  constexpr std::array kSlidesMm{0.0, -16.0, -12.0, -8.0, -4.0, 4.0, 8.0, 12.0, 16.0};
  const Vec3 beam = cameras_[1 - view].ray_to(now.axis().tip).normalized();
  ScrewBodies tried(kSlidesMm.size(), now);
  std::array<double, kSlidesMm.size()> costs{};
  log_.spend(tried.size());
  parallel_for(static_cast<int>(tried.size()), 1, [&](int k) {
    // The gains have come to fit the present length, so each place gets its own.
    Level level = fine_;
    ScrewBodies all = others;
    all.push_back(now.with_tip(now.axis().tip + kSlidesMm[k] * beam));
    for (int round = 0; round < 2; ++round) {
      fit_law(level[view], static_cast<int>(view), all);
      MetalTerm(level, others).optimise({&all.back(), 1}, 4, Freed::details);
    }
    tried[k] = all.back();
    costs[k] = MetalTerm(level, {}).cost(all);
  });
  const auto best = std::ranges::min_element(costs) - costs.begin();
  const auto is_elsewhere = [&](std::size_t k) {
    return tried[k].shaft().apart_from(tried[best].shaft()) > kOtherPlaceMm;
  };
  for (std::size_t k = 0; k < tried.size(); ++k) {
    if (is_elsewhere(k) && costs[k] < costs[best] + kDecisive / 2) rivals_[screw].push_back(tried[k].shaft());
  }
  if (!is_elsewhere(0)) return false;
  bodies_[screw] = tried[best];
  return true;
}

bool ScrewFit::slide_hidden_tips() {
  bool has_moved = false;
  for (int i = 0; cameras_.size() == 2 && i < std::ssize(bodies_); ++i) {
    const std::vector<Segment> of_pairings = rivals_[i];
    for (int round = 0; bodies_[i] && round < kMostRetries; ++round) {
      rivals_[i] = of_pairings;
      if (!slide_hidden_tip(i, 0) && !slide_hidden_tip(i, 1)) break;
      for (const int steps : {6, 4}) polish(fine_, steps);
      has_moved = true;
    }
  }
  return has_moved;
}

}  // namespace rayfit
