#include "core/screws/screw_fit.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/filters.h"
#include "core/base/parallel.h"
#include "core/base/statistics.h"
#include "core/screws/pairings.h"

namespace rayfit {
namespace {

/// Below this correlation, what lies along an outline is bone, or another screw.
constexpr double kLeastMatch = 0.6;
/// Below this, it only makes up for what the other screws' shapes lack.
constexpr double kLeastStrength = 0.45;
/// Titanium stops over ten times as much as bone does, of which scatter and processing may hide most.
constexpr double kLeastOverBone = 2;
/// In chi-squared, by which a fit must beat another for that to be no rival.
constexpr double kDecisive = 25;
constexpr double kOtherPlaceMm = 2;

double mm_between(const Segment& a, const Segment& b) { return std::max((a.tip - b.tip).norm(), a.distance(b.entry)); }

bool is_seen(const ScrewMatch& match) {
  return match.own >= kLeastMatch && match.strength >= kLeastStrength && match.over_bone >= kLeastOverBone &&
         std::ranges::all_of(match.by_view,
                             [](const std::optional<double>& own) { return own.value_or(1) >= kLeastMatch; });
}

/// A head may go unseen, but is seldom imagined. So if a third of the screws of one size have one, all get it.
void agree_on_heads(ScrewBodies& bodies) {
  const ScrewBodies before = bodies;
  for (ScrewBody& body : bodies) {
    ScrewBodies alike = before;
    std::erase_if(alike, [&](const ScrewBody& other) { return !body.is_made_as(other); });
    const std::size_t headless = std::erase_if(alike, [](const ScrewBody& other) { return !other.has_head(); });
    if (alike.empty() || 2 * alike.size() < headless) continue;
    std::ranges::stable_sort(alike, {}, [](const ScrewBody& own) { return own.values()[ScrewBody::kHeadRadius]; });
    body = body.made_as(alike[alike.size() / 2]);
  }
}

using Freed = MetalTerm::Freed;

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

ScrewFit::ScrewFit(ObjectLog& log, std::vector<ScrewClues> clues, int seed)
    : log_(log),
      clues_(std::move(clues)),
      random_(seed),
      bodies_(clues_.size()),
      runners_up_(clues_.size()),
      tried_(clues_.size()),
      rivals_(clues_.size()) {}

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

Eigen::AlignedBox3d ScrewFit::region_of_bodies() const {
  constexpr double kMarginMm = 16;
  Eigen::AlignedBox3d region;
  for (const ScrewBody& body : bodies_but()) {
    for (const Frustum& part : body.parts(0)) region.extend(part.from).extend(part.to);
  }
  return {region.min().array() - kMarginMm, region.max().array() + kMarginMm};
}

void ScrewFit::make_levels(const ScrewViews& seen, const Eigen::AlignedBox3d& region) {
  const std::vector<View>& views = seen.views;
  std::vector<double> diameters;
  for (const ScrewClues& own : clues_) diameters.push_back(own.screw->diameter_mm);
  const double thinnest = std::ranges::min(diameters);
  std::vector<std::optional<std::array<MetalView, 2>>> made(views.size());
  parallel_for(static_cast<int>(views.size()), 1, [&](int i) {
    const Image attenuation = to_attenuation(*views[i].image, views[i].intensity);
    made[i] = {MetalView(views[i], attenuation, region, std::min(thinnest / 4, 1.4)),
               MetalView(views[i], attenuation, region, std::min(thinnest / 6, 0.4))};
    // A CT has no detail that the coarse level lacks.
    const auto bordered = [](const Camera& own) {
      return own.cropped(-kGradientBorder, -kGradientBorder, own.width() + 2 * kGradientBorder,
                         own.height() + 2 * kGradientBorder);
    };
    for (MetalView& level : made[i].value()) {
      const Camera camera = bordered(level.camera);
      const Camera& coarse = made[i].value()[0].camera;
      const Image drr = resample(
          seen.draw_bones(camera.resized(coarse.width() + 2 * kGradientBorder, coarse.height() + 2 * kGradientBorder)),
          camera.width(), camera.height(), 0);
      level.subtract(PixelArray::Map(drr.pixels.data(), drr.width, drr.height));
    }
  });
  const Level before = std::exchange(fine_, {});
  coarse_.clear();
  cameras_.clear();
  for (std::size_t i = 0; i < views.size(); ++i) {
    cameras_.push_back(views[i].camera);
    coarse_.push_back(std::move(made[i].value()[0]));
    fine_.push_back(std::move(made[i].value()[1]));
    coarse_[i].law = fine_[i].law = before.empty() ? MetalLaw{static_cast<float>(median(diameters))} : before[i].law;
  }
}

ScrewBodies ScrewFit::bodies_but(std::span<const int> left_out) const {
  ScrewBodies all;
  for (int i = 0; i < std::ssize(bodies_); ++i) {
    if (bodies_[i] && std::ranges::count(left_out, i) == 0) all.push_back(*bodies_[i]);
  }
  return all;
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
  bool has_moved = false;
  for (const std::array<int, 2>& pair : pairs) {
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
        return mm_between(a.axis(), b.axis()) < kOtherPlaceMm;
      });
    });
    std::ranges::stable_sort(all, {}, &Both::cost);
    all.resize(std::min<std::size_t>(all.size(), 3));
    all.push_back({now});
    parallel_for(static_cast<int>(all.size()), 1,
                 [&](int k) { all[k].cost = term.optimise(all[k].bodies, 4, Freed::pose); });
    const Both& best = *std::ranges::min_element(all, {}, &Both::cost);
    if (!(best.cost < all.back().cost - kDecisive / 5)) continue;
    has_moved = true;
    for (const int k : {0, 1}) bodies_[pair[k]] = best.bodies[k];
  }
  return has_moved;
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
      if (one.screw == i) own.push_back({i, one.body, one.is_new, term.cost({&one.body, 1})});
    }
    std::erase_if(attempts, [&](const Attempt& one) { return one.screw == i; });
    std::ranges::stable_sort(own, {}, &Attempt::cost);
    const std::optional<ScrewBody> before = std::exchange(
        bodies_[i], own[0].cost < (clues_[i].expected ? 0 : -kDecisive) ? std::optional(own[0].body) : std::nullopt);
    has_moved |= bodies_[i] && (!before || mm_between(before->shaft(), bodies_[i]->shaft()) > kOtherPlaceMm);
    runners_up_[i].clear();
    for (const Attempt& other : own) {
      const auto same = std::ranges::find_if(tried_[i], [&](const ScrewBody& known) {
        return mm_between(known.axis(), other.body.axis()) < kOtherPlaceMm;
      });
      if (same == tried_[i].end()) tried_[i].push_back(other.body);

      if (other.cost < own[0].cost + 2 * kDecisive &&
          mm_between(other.body.shaft(), own[0].body.shaft()) > kOtherPlaceMm)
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

void ScrewFit::polish(Level& level, int steps) {
  ScrewBodies all = bodies_but();
  log_.spend(all.size());
  if (&level == &coarse_) agree_on_heads(all);
  parallel_for(static_cast<int>(level.size()), 1, [&](int view) { fit_law(level[view], view, all); });
  MetalTerm(level, {}).optimise(all, steps, Freed::makes);
  has_makes_ = true;
  take(all);
}

void ScrewFit::take(const ScrewBodies& all) {
  auto next = all.begin();
  for (std::optional<ScrewBody>& body : bodies_) {
    if (body) body = *next++;
  }
}

void ScrewFit::try_flat_ends() {
  const MetalTerm term(fine_, {});
  ScrewBodies best = bodies_but();
  double least = term.cost(best);
  for (std::size_t first = 0; first < best.size(); ++first) {
    const auto is_alike = [&](const ScrewBody& other) { return best[first].is_made_as(other); };
    if (std::ranges::find_if(best, is_alike) - best.begin() != static_cast<std::ptrdiff_t>(first)) continue;
    ScrewBodies flat = best;
    for (ScrewBody& body : flat) body = is_alike(body) ? body.blunted() : body;
    // A last thread passes for a flat end too, but never clearly.
    constexpr double kLeadShare = 0.01;
    const double lead = kLeadShare * std::abs(least) * static_cast<double>(std::ranges::count_if(best, is_alike)) /
                        static_cast<double>(best.size());
    const double cost = term.optimise(flat, 3, Freed::makes);
    if (cost < least - lead) {
      least = cost;
      best = flat;
    }
  }
  take(best);
}

bool ScrewFit::drop_unseen(const Level& level) {
  std::vector<double> unseen(bodies_.size(), HUGE_VAL);
  parallel_for(static_cast<int>(bodies_.size()), 1, [&](int i) {
    if (!bodies_[i]) return;
    if (const ScrewMatch match = MetalTerm(level, bodies_but(std::array{i})).match(*bodies_[i]); !is_seen(match))
      unseen[i] = match.own;
  });
  // Of two on the same metal, one must stay.
  const auto worst = std::ranges::min_element(unseen);
  if (*worst == HUGE_VAL) return false;
  bodies_[worst - unseen.begin()].reset();
  drop_unseen(level);
  return true;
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

    if (!has_moved) break;
  }
  for (std::size_t view = 0; view < fine_.size(); ++view) fine_[view].law = coarse_[view].law;
  polish(fine_, 2);

  drop_unseen(fine_);
}

void ScrewFit::carry_over(const ScrewViews& seen, std::span<const Rigid> motions) {
  if (bodies_but().empty()) return;
  for (std::size_t i = 0; i < bodies_.size(); ++i) {
    if (bodies_[i]) bodies_[i] = bodies_[i]->moved(motions[i]);
    for (ScrewBody& other : runners_up_[i]) other = other.moved(motions[i]);
  }
  make_levels(seen, region_of_bodies());
}

bool ScrewFit::try_other_pairings() {
  std::vector<Alternative> alternatives = other_pairings(bodies_, cameras_);
  std::vector<ScrewBodies> others_alone(bodies_.size());
  parallel_for(static_cast<int>(bodies_.size()), 1, [&](int i) {
    if (!bodies_[i]) return;
    others_alone[i] = with_other_tips(MetalTerm(fine_, bodies_but(std::array{i})), *bodies_[i], 4 * kDecisive);
    others_alone[i].insert(others_alone[i].end(), runners_up_[i].begin(), runners_up_[i].end());
  });
  for (int i = 0; i < std::ssize(bodies_); ++i) {
    for (const ScrewBody& other : others_alone[i]) alternatives.push_back({{i}, {other}});
  }
  log_.spend(alternatives.size());
  std::vector<double> losses(alternatives.size(), HUGE_VAL);
  parallel_for(static_cast<int>(alternatives.size()), 1, [&](int k) {
    auto& [screws, bodies] = alternatives[k];
    ScrewBodies now;
    for (const int i : screws) now.push_back(bodies_[i].value());
    const ScrewBodies others = bodies_but(screws);
    const bool is_near = screws.size() == 1 && (bodies[0].axis().entry - now[0].axis().entry).norm() < 1.5;
    for (std::size_t n = 0; n < screws.size(); ++n) bodies[n] = bodies[n].made_as(now[n]);
    for (const Level* level : {&coarse_, &fine_}) {
      if (is_near && level == &coarse_) continue;
      const MetalTerm term(*level, others);
      const double loss = term.optimise(bodies, 6, level == &fine_ ? Freed::details : Freed::pose) - term.cost(now);
      const bool is_back = std::ranges::equal(
          bodies, now, [](const ScrewBody& a, const ScrewBody& b) { return mm_between(a.shaft(), b.shaft()) < 0.4; });
      if (is_back || loss > 2 * kDecisive) return;
      if (level == &fine_) losses[k] = loss;
    }
  });

  std::vector<std::size_t> order(alternatives.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t k) { return losses[k]; });
  for (std::vector<Segment>& own : rivals_) own.clear();
  std::vector<bool> has_changed(bodies_.size());
  for (const std::size_t k : order) {
    auto& [screws, bodies] = alternatives[k];
    const bool wins =
        losses[k] < -kDecisive / 10 && std::ranges::none_of(screws, [&](int i) { return has_changed[i]; });
    for (std::size_t n = 0; n < screws.size() && losses[k] < kDecisive; ++n) {
      const int i = screws[n];
      if (wins) std::swap(bodies_[i].value(), bodies[n]);
      if (wins && screws.size() == 1) runners_up_[i] = {bodies[n]};
      has_changed[i] = has_changed[i] || wins;
      rivals_[i].push_back(bodies[n].shaft());
    }
  }
  return std::ranges::count(has_changed, true) > 0;
}

std::vector<std::optional<FittedScrew>> ScrewFit::conclude() {
  constexpr int kMostRounds = 3;
  std::vector<std::optional<FittedScrew>> fitted(bodies_.size());
  if (bodies_but().empty()) return fitted;
  polish(fine_, 10);
  try_flat_ends();
  for (int round = 0; round < kMostRounds; ++round) {
    for (std::size_t view = 0; view < fine_.size(); ++view) coarse_[view].law = fine_[view].law;
    if (!try_other_pairings()) break;
    polish(fine_, 4);
  }

  if (drop_unseen(fine_)) polish(fine_, 4);

  const ScrewBodies all = bodies_but();
  if (all.empty()) return fitted;
  const MetalTerm with_all(fine_, all);
  const Matrix hessian = MetalTerm(fine_, {}).linearise(all, Freed::makes).hessian;
  const Matrix covariance = Cholesky(hessian).solve(Matrix::Identity(hessian.rows(), hessian.cols()));
  Eigen::Index first = 0;
  for (std::size_t i = 0; i < bodies_.size(); ++i) {
    if (!bodies_[i]) continue;
    Mat6 axes = Mat6::Zero();
    axes.topLeftCorner<3, 3>() = axes.bottomRightCorner<3, 3>() = bodies_[i]->step_axes();
    fitted[i] =
        FittedScrew{*bodies_[i], {}, axes * covariance.block<6, 6>(first, first) * axes.transpose(), rivals_[i]};
    if (const std::optional<Vec3> tip = metal_beyond(with_all, *bodies_[i]))
      fitted[i]->rivals.push_back({bodies_[i]->axis().entry, *tip});
    first += std::ssize(bodies_[i]->free_parameters(true));
  }
  parallel_for(static_cast<int>(bodies_.size()), 1, [&](int i) {
    if (!fitted[i]) return;
    const MetalTerm term(fine_, bodies_but(std::array{i}));
    fitted[i]->match = term.match(fitted[i]->body);
    fitted[i]->covariance.topLeftCorner<3, 3>() += term.covariance_of_hiding(fitted[i]->body);
  });
  return fitted;
}

}  // namespace rayfit
