// The part of `ScrewFit` for a screw that is not found where it is expected, as a neighbour may have taken its metal.
#include <fmt/format.h>

#include <algorithm>

#include "core/screws/screw_fit.h"

namespace rayfit {
namespace {

bool lies_as_a_rod(const ScrewBody& body, const ScrewBodies& others) {
  const auto is_across = [&](const ScrewBody& other) {
    return body.axis().direction().dot(other.axis().direction()) < std::cos(radians(60));
  };
  return others.size() > 1 && 2 * std::ranges::count_if(others, is_across) > std::ssize(others);
}

}  // namespace

std::vector<int> ScrewFit::neighbours_of_missing(int screw) const {
  constexpr double kNeighboursMm = 15;  // across a beam
  const std::optional<Segment>& expected = clues_[screw].expected;
  std::vector<int> near;
  const bool is_missing = expected && (!bodies_[screw] || bodies_[screw]->is_astray());
  for (int i = 0; is_missing && i < std::ssize(bodies_); ++i) {
    const auto overlaps_in = [&](const Camera& camera) {
      const Vec3 beam = camera.ray_to(expected->middle()).normalized();
      return beam.cross(bodies_[i]->axis().middle() - expected->middle()).norm() < kNeighboursMm;
    };
    if (i != screw && bodies_[i] && std::ranges::any_of(cameras_, overlaps_in)) near.push_back(i);
  }
  return near;
}

void ScrewFit::seek_missing_afresh() {
  for (int missing = 0; missing < std::ssize(bodies_); ++missing) {
    for (const int other : neighbours_of_missing(missing)) {
      const double cost = MetalTerm(fine_, {}).cost(bodies_but());
      const auto before = std::tuple(bodies_, runners_up_, fine_);
      const std::size_t count = bodies_but().size();
      const bool is_astray = bodies_[missing].has_value();
      // Alone, either would span the metal of both again.
      for (const int i : {missing, other}) {
        const std::optional<Segment>& expected = clues_[i].expected;
        bodies_[i] = is_astray && expected ? std::optional(body_at(i, *expected)) : std::nullopt;
      }
      for (const int i : {missing, other, missing, other}) improve(std::array{i});
      const auto has_both = [&] { return bodies_but().size() >= count + (is_astray ? 0 : 1); };
      if (has_both()) polish(fine_, 4);
      drop_unseen();
      if (has_both() && MetalTerm(fine_, {}).cost(bodies_but()) < cost - kDecisive) break;
      std::tie(bodies_, runners_up_, fine_) = before;
    }
  }
}

std::vector<int> ScrewFit::may_have_metal_of(int missing) {
  std::vector<int> near = neighbours_of_missing(missing);
  if (near.empty() || bodies_[missing]) return near;
  const ScrewClues& clues = clues_[missing];
  // One that is merely absent leaves no metal over.
  const MetalTerm with_all(fine_, bodies_but());
  for (std::size_t view = 0; view < coarse_.size(); ++view) {
    for (const Segment& axis : propose_axes(MetalTerm({&coarse_[view], 1}, bodies_but()), clues, 2, random_)) {
      // Seen from its end, or turned far from its path, it would pass for a rod.
      const bool is_telling =
          cameras_[view].ray_to(axis.tip).normalized().cross(clues.expected->direction()).norm() > 0.5 &&
          axis.direction().dot(clues.expected->direction()) > std::cos(radians(25));
      if (is_telling && shows_shaft(with_all, view, axis, clues.screw->diameter_mm / 2)) return near;
    }
  }
  std::erase_if(near, [&](int i) {
    const Vec3 tip = bodies_[i]->axis().tip;
    return !clues_[i].expected || clues_[i].expected->distance(tip) <= clues.expected->distance(tip);
  });
  return near;
}

std::vector<std::string> ScrewFit::doubts_of_identity() {
  std::vector<std::string> doubts(bodies_.size());
  for (int missing = 0; missing < std::ssize(bodies_); ++missing) {
    const std::optional<ScrewBody>& body = bodies_[missing];
    for (const int i : may_have_metal_of(missing))
      doubts[i] = fmt::format("It may lie on the metal of '{}', which was not found{}.", clues_[missing].screw->name,
                              body ? " along its path" : "");
  }
  bool lacks_one = false;
  for (int i = 0; i < std::ssize(bodies_); ++i)
    lacks_one |= !clues_[i].expected && !clues_[i].rays &&
                 (!bodies_[i] || lies_as_a_rod(bodies_[i].value(), bodies_but(std::array{i})));
  for (std::size_t i = 0; i < bodies_.size(); ++i) {
    if (!bodies_[i]) continue;
    if (lacks_one && !clues_[i].expected)
      doubts[i] = "One of the screws with no plan is missing or lies as a rod does, so this one may be made of two.";
    if (bodies_[i]->is_astray())
      doubts[i] = clues_[i].expected
                      ? "It lies so far from where it was expected that it may be on other metal. Clicks in two views "
                        "would tell."
                      : "Its shaft is so short that the rest may be hidden. Clicks in two views would tell.";
  }
  doubt_odd_pairs(doubts);
  return doubts;
}

}  // namespace rayfit
