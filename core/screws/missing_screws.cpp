// The part of `ScrewFit` for a screw that is expected but not found, as a neighbour may have taken its metal.
#include <algorithm>

#include "core/screws/screw_fit.h"

namespace rayfit {

std::vector<int> ScrewFit::neighbours_of_missing(int screw) const {
  constexpr double kNeighboursMm = 15;  // across a beam
  const std::optional<Segment>& expected = clues_[screw].expected;
  std::vector<int> near;
  for (int i = 0; expected && !bodies_[screw] && i < std::ssize(bodies_); ++i) {
    const auto overlaps_in = [&](const Camera& camera) {
      const Vec3 beam = camera.ray_to(expected->middle()).normalized();
      return beam.cross(bodies_[i]->axis().middle() - expected->middle()).norm() < kNeighboursMm;
    };
    if (bodies_[i] && std::ranges::any_of(cameras_, overlaps_in)) near.push_back(i);
  }
  return near;
}

void ScrewFit::seek_missing_afresh() {
  for (int missing = 0; missing < std::ssize(bodies_); ++missing) {
    for (const int other : neighbours_of_missing(missing)) {
      const double cost = MetalTerm(fine_, {}).cost(bodies_but());
      const auto before = std::tuple(bodies_, runners_up_, fine_);
      const std::size_t count = bodies_but().size();
      bodies_[other].reset();
      for (const int i : {missing, other, missing, other}) improve(std::array{i});
      if (bodies_but().size() > count) polish(fine_, 4);
      drop_unseen();
      if (bodies_but().size() > count && MetalTerm(fine_, {}).cost(bodies_but()) < cost - kDecisive) break;
      std::tie(bodies_, runners_up_, fine_) = before;
    }
  }
}

std::vector<int> ScrewFit::may_have_metal_of(int missing) {
  std::vector<int> near = neighbours_of_missing(missing);
  if (near.empty()) return near;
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

}  // namespace rayfit
