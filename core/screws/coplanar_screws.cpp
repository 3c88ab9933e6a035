// The part of `ScrewFit` for two screws that lie in one plane with the beams, as those of a vertebra often do. The
// views then show their ends, but hardly which belongs to which.
#include <fmt/format.h>

#include <algorithm>

#include "core/base/parallel.h"
#include "core/screws/screw_fit.h"

namespace rayfit {
namespace {

/// A shaft that has gone wrong takes its base along, but leaves this.
Vec3 head_of(const ScrewBody& body) { return body.parts(0).back().from; }

/// Then they would run through each other, or nearly so.
bool do_cross(const Segment& first, const Segment& second) {
  return (second.entry - first.entry).dot(second.tip - first.tip) < 0;
}

}  // namespace

std::vector<std::array<int, 2>> ScrewFit::unplanned_coplanar_pairs() const {
  constexpr double kOffPlaneMm = 7;
  constexpr double kNeighboursMm = 70;
  std::vector<std::array<int, 2>> pairs;
  for (int i = 0; cameras_.size() > 1 && i < std::ssize(bodies_); ++i) {
    for (int k = 0; k < i; ++k) {
      if (!bodies_[i] || !bodies_[k] || (clues_[i].expected && clues_[k].expected)) continue;
      const Vec3 head = head_of(bodies_[i].value());
      const Vec3 across = head_of(bodies_[k].value()) - head;
      const Vec3 normal = cameras_[0].ray_to(head).cross(cameras_[1].ray_to(head)).normalized();
      if (across.norm() < kNeighboursMm && std::abs(across.dot(normal)) < kOffPlaneMm) pairs.push_back({i, k});
    }
  }
  return pairs;
}

ScrewBodies ScrewFit::in_parallel(const std::array<int, 2>& pair, const Vec3& direction, double length_mm) const {
  ScrewBodies both;
  for (const int i : pair) {
    const ScrewBody& now = bodies_[i].value();
    const Vec3 base = head_of(now) + (head_of(now) - now.axis().entry).norm() * direction;
    both.push_back(body_at(i, {base, base + length_mm * direction}));
  }
  for (const int own : {0, 1, 0, 1}) {
    ScrewBodies others = bodies_but(pair);
    others.push_back(both[1 - own]);
    const MetalTerm term(coarse_, others);
    both[own] = with_ends_placed(term, both[own], false);
    term.optimise({&both[own], 1}, 4, Freed::pose);
  }
  return both;
}

bool ScrewFit::seek_from_heads(const std::array<int, 2>& pair) {
  const ScrewBodies now{bodies_[pair[0]].value(), bodies_[pair[1]].value()};
  const Vec3 baseline = (head_of(now[1]) - head_of(now[0])).normalized();
  const Segment axis = std::ranges::max(now[0].axis(), now[1].axis(), {}, &Segment::length);
  const Vec3 longer = axis.tip - axis.entry;
  const Vec3 square = longer - longer.dot(baseline) * baseline;
  const std::array ways{square, longer, Vec3(2 * square - longer)};
  std::vector<ScrewBodies> tried(ways.size() + 1, now);
  std::vector<double> costs(tried.size());
  const MetalTerm term(coarse_, bodies_but(pair));
  log_.spend(2 * ways.size());
  parallel_for(static_cast<int>(tried.size()), 1, [&](int k) {
    if (k > 0) tried[k] = in_parallel(pair, ways[k - 1].normalized(), 0.85 * ways[k - 1].norm());
    costs[k] = term.optimise(tried[k], 6, Freed::pose);
  });
  const auto best = std::ranges::min_element(costs) - costs.begin();
  if (!(costs[best] < costs[0] - kDecisive / 5)) return false;
  for (const int n : {0, 1}) bodies_[pair[n]] = tried[best][n];
  return true;
}

void ScrewFit::doubt_odd_pairs(std::vector<std::string>& doubts) const {
  constexpr double kLeastShare = 0.75;
  const auto has_rival = [&](int i) {
    return std::ranges::any_of(
        rivals_[i], [&](const Segment& rival) { return rival.apart_from(bodies_[i].value().shaft()) > kOtherPlaceMm; });
  };
  for (const auto& [i, k] : unplanned_coplanar_pairs()) {
    const std::array both{bodies_[i].value().axis(), bodies_[k].value().axis()};
    const auto [shorter, longer] = std::minmax({both[0].length(), both[1].length()});
    const bool do_diverge = both[0].direction().dot(both[1].direction()) < std::cos(radians(60));
    if (shorter < kLeastShare * longer || do_cross(both[0], both[1]) || do_diverge || has_rival(i) || has_rival(k))
      doubts[i] = doubts[k] =
          fmt::format("'{}' and '{}' may each lie on a part of the other. Clicks in two views would tell.",
                      clues_[k].screw->name, clues_[i].screw->name);
  }
}

}  // namespace rayfit
