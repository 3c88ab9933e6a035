// The part of `ScrewFit` that finds the screws, on the coarse level.
#include <algorithm>
#include <utility>

#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/screws/pairings.h"
#include "core/screws/screw_fit.h"

namespace rayfit {
namespace {

/// A rod looks as a screw does, but lies beside the bone.
bool is_in_bone(const Segment& axis, const ScrewClues& clues) {
  constexpr int kSamples = 12;
  int inside = 0;
  for (int i = 0; i < kSamples; ++i)
    inside += clues.is_bone(axis.at(axis.length() - std::min(0.6 * axis.length(), 30.0) * (i + 1) / kSamples)) ? 1 : 0;
  return 2 * inside > kSamples;
}

struct Attempt {
  int screw;
  ScrewBody body;
  bool is_new = true;
  double cost = 0;
};

}  // namespace

Eigen::AlignedBox3d ScrewFit::region_to_search() const {
  constexpr double kMarginMm = 35;
  constexpr double kWireMm = 80;  // that may stand out of the bone
  Eigen::AlignedBox3d region;
  for (const ScrewClues& own : clues_) {
    if (own.expected) region.extend(own.expected->tip).extend(own.expected->entry);
    if (own.expected) region.extend(own.expected->at(own.expected->length() - own.screw->length_mm.value_or(kWireMm)));
    for (const Vec3& point : own.expected ? std::span<const Vec3>() : own.bone) region.extend(point);
  }
  return region.isEmpty() ? region
                          : Eigen::AlignedBox3d(region.min().array() - kMarginMm, region.max().array() + kMarginMm);
}

void ScrewFit::guess_laws() {
  const MetalTerm term(coarse_, {});
  std::vector<std::vector<float>> contrasts(coarse_.size(), std::vector<float>(clues_.size()));
  const auto seed = random_();
  parallel_for(static_cast<int>(clues_.size()), 1, [&](int i) {
    Random random(seed + i);
    for (const Segment& axis : propose_axes(term, clues_[i], 1, random)) {
      const MetalTerm with_it(coarse_, {body_at(i, axis)});
      const double radius = clues_[i].screw->diameter_mm / 2;
      for (std::size_t view = 0; view < coarse_.size(); ++view) {
        const float seen = flank_gradient(term, view, axis, radius);
        contrasts[view][i] = seen / std::max(seen - flank_gradient(with_it, view, axis, radius), 0.05F);
      }
    }
  });
  // Some of the screws may not be there.
  for (std::size_t view = 0; view < coarse_.size(); ++view)
    coarse_[view].law.contrast = std::max(quantile(contrasts[view], 0.6), coarse_[view].usual_edge / kFlankSlope);
}

ScrewBody ScrewFit::body_at(int screw, const Segment& axis) const {
  ScrewBody body(*clues_[screw].screw, clues_[screw].expected, axis, static_cast<int>(coarse_.size()));
  for (const ScrewBody& other : has_makes_ ? bodies_but() : ScrewBodies()) {
    if (body.is_made_as(other) && other.has_head()) return body.made_as(other);
  }
  return body;
}

bool ScrewFit::improve_pairs() {
  constexpr double kNeighboursMm = 22;
  std::vector<std::array<int, 2>> pairs;
  for (int i = 0; i < std::ssize(tried_); ++i) {
    for (int k = 0; k < i && !tried_[i].empty(); ++k) {
      const auto middle_of = [&](int own) {
        return clues_[own].expected.value_or((bodies_[own] ? *bodies_[own] : tried_[own][0]).axis()).middle();
      };
      if (!tried_[k].empty() && (middle_of(i) - middle_of(k)).norm() < kNeighboursMm) pairs.push_back({i, k});
    }
  }
  std::vector<ScrewBodies> better(pairs.size());
  parallel_for(static_cast<int>(pairs.size()), 1, [&](int k) { better[k] = better_pair(pairs[k]); });
  std::vector<bool> has_moved(bodies_.size());
  for (std::size_t k = 0; k < pairs.size(); ++k) {
    // A pair is weighed again if any screw has moved meanwhile.
    if (!better[k].empty() && std::ranges::count(has_moved, true) > 0) better[k] = better_pair(pairs[k]);
    for (std::size_t n = 0; n < better[k].size(); ++n) {
      bodies_[pairs[k][n]] = better[k][n];
      has_moved[pairs[k][n]] = true;
    }
  }
  return std::ranges::count(has_moved, true) > 0;
}

ScrewBodies ScrewFit::better_pair(const std::array<int, 2>& pair) const {
  const MetalTerm term(coarse_, bodies_but(pair));
  ScrewBodies now;
  for (const int i : pair) {
    if (bodies_[i]) now.push_back(*bodies_[i]);
  }
  struct Both {
    ScrewBodies bodies;
    double cost = 0;
  };
  std::vector<Both> all;
  for (const ScrewBody& first : tried_[pair[0]]) {
    for (const ScrewBody& second : tried_[pair[1]]) all.push_back({{first, second}});
  }
  parallel_for(static_cast<int>(all.size()), 4, [&](int k) {
    for (ScrewBody& body : all[k].bodies) {
      const auto alike = std::ranges::find_if(now, [&](const ScrewBody& own) { return own.is_made_as(body); });
      if (has_makes_ && alike != now.end()) body = body.made_as(*alike);
    }
    all[k].cost = term.cost(all[k].bodies);
  });
  std::erase_if(all, [&](const Both& both) {
    return std::ranges::equal(both.bodies, now, [](const ScrewBody& a, const ScrewBody& b) {
      return a.axis().apart_from(b.axis()) < kOtherPlaceMm;
    });
  });
  std::ranges::stable_sort(all, {}, &Both::cost);
  all.resize(std::min<std::size_t>(all.size(), 3));
  all.push_back({now});
  parallel_for(static_cast<int>(all.size()), 1,
               [&](int k) { all[k].cost = term.optimise(all[k].bodies, 4, Freed::pose); });
  const Both& best = *std::ranges::min_element(all, {}, &Both::cost);
  return best.cost < all.back().cost - kDecisive / 5 ? best.bodies : ScrewBodies();
}

bool ScrewFit::improve(std::span<const int> screws) {
  std::vector<std::optional<MetalTerm>> terms(clues_.size());
  std::vector<std::vector<Segment>> axes(clues_.size());
  const auto seed = random_();
  parallel_for(static_cast<int>(screws.size()), 1, [&](int k) {
    const int i = screws[k];
    Random random(seed + i);
    const MetalTerm& term = terms[i].emplace(coarse_, bodies_but(std::array{i}));
    constexpr std::size_t kUnplanned = 5;
    axes[i] = propose_axes(term, clues_[i], clues_[i].expected ? 3 : 3 * kUnplanned, random);
    if (clues_[i].expected || clues_[i].rays) return;
    std::erase_if(axes[i], [&](const Segment& axis) {
      return !is_in_bone(axis, clues_[i]) && !is_in_bone({axis.tip, axis.entry}, clues_[i]);
    });
    axes[i].resize(std::min(axes[i].size(), kUnplanned));
  });
  std::vector<Attempt> attempts;
  for (const int i : screws) {
    const ScrewClues& own = clues_[i];
    if (bodies_[i]) attempts.push_back({i, *bodies_[i], false});
    if (own.expected && !bodies_[i]) axes[i].push_back(*own.expected);
    for (const Segment& axis : axes[i]) {
      attempts.push_back({i, body_at(i, axis)});
      if (!own.expected && !own.rays) attempts.push_back({i, body_at(i, {axis.tip, axis.entry})});
    }
  }
  log_.spend(attempts.size());
  parallel_for(static_cast<int>(attempts.size()), 1, [&](int k) {
    auto& [screw, body, is_new, cost] = attempts[k];
    const MetalTerm& term = terms[screw].value();
    body = with_ends_placed(term, body, !body.has_head());
    cost = term.optimise({&body, 1}, 4, Freed::pose);
    if (!is_new) return;
    body = with_ends_placed(term, body, false);
    cost = term.optimise({&body, 1}, 4, Freed::pose);
  });

  std::erase_if(attempts, [&](const Attempt& one) {
    return !clues_[one.screw].expected && !clues_[one.screw].rays && !is_in_bone(one.body.axis(), clues_[one.screw]);
  });
  // Two may have gone for the same metal, so the better takes it first.
  std::ranges::stable_sort(attempts, {}, &Attempt::cost);
  bool has_moved = false;
  while (!attempts.empty()) {
    const int i = attempts[0].screw;
    const MetalTerm term(coarse_, bodies_but(std::array{i}));
    std::vector<Attempt> own;
    for (const Attempt& one : attempts) {
      if (one.screw == i) own.push_back(one);
    }
    parallel_for(static_cast<int>(own.size()), 1, [&](int k) { own[k].cost = term.cost({&own[k].body, 1}); });
    std::erase_if(attempts, [&](const Attempt& one) { return one.screw == i; });
    std::ranges::stable_sort(own, {}, &Attempt::cost);
    const std::optional<ScrewBody> before = std::exchange(
        bodies_[i], own[0].cost < (clues_[i].expected ? 0 : -kDecisive) ? std::optional(own[0].body) : std::nullopt);
    has_moved |= bodies_[i] && (!before || before->shaft().apart_from(bodies_[i]->shaft()) > kOtherPlaceMm);
    runners_up_[i].clear();
    for (const Attempt& other : own) {
      const auto same = std::ranges::find_if(tried_[i], [&](const ScrewBody& known) {
        return known.axis().apart_from(other.body.axis()) < kOtherPlaceMm;
      });
      if (same == tried_[i].end()) tried_[i].push_back(other.body);

      if (other.cost < own[0].cost + 2 * kDecisive &&
          other.body.shaft().apart_from(own[0].body.shaft()) > kOtherPlaceMm)
        runners_up_[i].push_back(other.body);
    }
  }
  return has_moved;
}

void ScrewFit::seek_worst_afresh() {
  constexpr double kNeighboursMm = 40;
  std::vector<int> unplanned;
  for (int i = 0; i < std::ssize(clues_); ++i) {
    if (!clues_[i].expected && bodies_[i]) unplanned.push_back(i);
  }
  if (unplanned.size() < 2) return;
  const int worst = std::ranges::min(
      unplanned, {}, [&](int i) { return MetalTerm(coarse_, bodies_but(std::array{i})).match(*bodies_[i]).own; });
  const MetalTerm term(coarse_, {});
  // Each screw must pay for itself.
  const auto cost_now = [&] { return term.cost(bodies_but()) + kDecisive * static_cast<double>(bodies_but().size()); };
  const Vec3 place = bodies_[worst]->axis().middle();
  for (const int other : unplanned) {
    if (other == worst || !bodies_[other] || (bodies_[other]->axis().middle() - place).norm() > kNeighboursMm) continue;
    const double cost = cost_now();
    const auto before = std::tuple(bodies_, runners_up_);
    bodies_[worst] = bodies_[other] = std::nullopt;
    for (const int i : {other, worst}) improve(std::array{i});
    if (!(cost_now() < cost)) std::tie(bodies_, runners_up_) = before;
  }
}

void ScrewFit::give_each_its_own_path() {
  bool has_exchanged = false;
  for (int i = 0; i < std::ssize(bodies_); ++i) {
    for (int k = 0; k < i; ++k) {
      if (!bodies_[i] || !bodies_[k] || !take_own_paths(bodies_[i].value(), bodies_[k].value())) continue;
      runners_up_[i].clear();
      runners_up_[k].clear();
      has_exchanged = true;
    }
  }
  if (has_exchanged) polish(fine_, 4);
}

void ScrewFit::search(const ScrewViews& seen) {
  constexpr int kMostRounds = 4;
  const Eigen::AlignedBox3d region = region_to_search();
  if (region.isEmpty()) return;
  make_levels(seen, region);
  guess_laws();
  std::vector<int> expected;
  for (int i = 0; i < std::ssize(clues_); ++i) {
    if (clues_[i].expected) expected.push_back(i);
  }
  for (int round = 0; round < kMostRounds; ++round) {
    bool has_moved = improve(expected);
    for (int i = 0; i < std::ssize(clues_); ++i) {
      if (!clues_[i].expected) has_moved |= improve(std::array{i});
    }
    has_moved |= improve_pairs();
    if (round > 0) seek_worst_afresh();
    polish(coarse_, 4);
    for (const std::array<int, 2>& pair : unplanned_coplanar_pairs()) has_moved |= seek_from_heads(pair);
    if (!has_moved) break;
  }
  for (std::size_t view = 0; view < fine_.size(); ++view) fine_[view].law = coarse_[view].law;
  polish(fine_, 2);

  drop_unseen();
  give_each_its_own_path();
  seek_missing_afresh();
  give_each_its_own_path();
}

}  // namespace rayfit
