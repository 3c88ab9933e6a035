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
/// In chi-squared, by which a fit must beat another for that to be no rival.
constexpr double kDecisive = 25;
constexpr double kOtherPlaceMm = 2;

double mm_between(const Segment& a, const Segment& b) { return std::max((a.tip - b.tip).norm(), a.distance(b.entry)); }

bool is_seen(const ScrewMatch& match) {
  return match.own >= kLeastMatch && std::ranges::all_of(match.by_view, [](const std::optional<double>& own) {
           return own.value_or(1) >= kLeastMatch;
         });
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

void ScrewFit::make_levels(std::span<const View> views, const Eigen::AlignedBox3d& region) {
  std::vector<double> diameters;
  for (const ScrewClues& own : clues_) diameters.push_back(own.screw->diameter_mm);
  const double thinnest = std::ranges::min(diameters);
  std::vector<std::optional<std::array<MetalView, 2>>> made(views.size());
  parallel_for(static_cast<int>(views.size()), 1, [&](int i) {
    const Image attenuation = to_attenuation(*views[i].image, views[i].intensity);
    made[i] = {MetalView(views[i], attenuation, region, std::min(thinnest / 4, 1.4)),
               MetalView(views[i], attenuation, region, std::min(thinnest / 6, 0.5))};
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
  std::vector<std::vector<float>> flanks(coarse_.size(), std::vector<float>(clues_.size()));
  const auto seed = random_();
  parallel_for(static_cast<int>(clues_.size()), 1, [&](int i) {
    Random random(seed + i);
    for (const Segment& axis : propose_axes(term, clues_[i], 1, random)) {
      for (std::size_t view = 0; view < coarse_.size(); ++view)
        flanks[view][i] = flank_gradient(term, view, axis, clues_[i].screw->diameter_mm / 2);
    }
  });
  // Some of the screws may not be there.
  for (std::size_t view = 0; view < coarse_.size(); ++view)
    coarse_[view].law.contrast = std::max(quantile(flanks[view], 0.7), coarse_[view].strong_edge) / kFlankSlope;
}

bool ScrewFit::improve(std::span<const int> screws) {
  const int views = static_cast<int>(coarse_.size());
  std::vector<std::optional<MetalTerm>> terms(clues_.size());
  std::vector<std::vector<Segment>> axes(clues_.size());
  const auto seed = random_();
  parallel_for(static_cast<int>(screws.size()), 1, [&](int k) {
    const int i = screws[k];
    Random random(seed + i);
    const MetalTerm& term = terms[i].emplace(coarse_, bodies_but(std::array{i}));
    axes[i] = propose_axes(term, clues_[i], clues_[i].expected ? 3 : 5, random);
  });
  std::vector<Attempt> attempts;
  for (const int i : screws) {
    const ScrewClues& own = clues_[i];
    if (bodies_[i]) attempts.push_back({i, *bodies_[i], false});
    if (own.expected && !bodies_[i]) axes[i].push_back(*own.expected);
    for (const Segment& axis : axes[i]) {
      attempts.push_back({i, {*own.screw, own.expected, axis, views}});
      if (!own.expected && !own.rays) attempts.push_back({i, {*own.screw, {}, {axis.tip, axis.entry}, views}});
    }
  }
  log_.spend(attempts.size());
  parallel_for(static_cast<int>(attempts.size()), 1, [&](int k) {
    auto& [screw, body, is_new, cost] = attempts[k];
    const MetalTerm& term = terms[screw].value();
    body = with_ends_placed(term, body, true);
    cost = term.optimise({&body, 1}, 4, false);
    if (!is_new) return;
    body = with_ends_placed(term, body, false);
    cost = term.optimise({&body, 1}, 4, false);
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
    const std::optional<ScrewBody> before =
        std::exchange(bodies_[i], own[0].cost < 0 ? std::optional(own[0].body) : std::nullopt);
    has_moved |= bodies_[i] && (!before || mm_between(before->shaft(), bodies_[i]->shaft()) > kOtherPlaceMm);
    runners_up_[i].clear();
    for (const Attempt& other : own) {
      if (other.cost < own[0].cost + 2 * kDecisive &&
          mm_between(other.body.shaft(), own[0].body.shaft()) > kOtherPlaceMm)
        runners_up_[i].push_back(other.body);
    }
  }
  return has_moved;
}

void ScrewFit::polish(Level& level, int steps) {
  ScrewBodies all = bodies_but();
  log_.spend(all.size());
  parallel_for(static_cast<int>(level.size()), 1, [&](int view) { fit_law(level[view], view, all); });
  MetalTerm(level, {}).optimise(all, steps, &level == &fine_);
  auto next = all.begin();
  for (std::optional<ScrewBody>& body : bodies_) {
    if (body) body = *next++;
  }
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

void ScrewFit::search(std::span<const View> views) {
  constexpr int kMostRounds = 4;
  const Eigen::AlignedBox3d region = region_to_search();
  if (region.isEmpty()) return;
  make_levels(views, region);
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
    polish(coarse_, 4);
    if (!has_moved) break;
  }
  for (std::size_t view = 0; view < fine_.size(); ++view) fine_[view].law = coarse_[view].law;
  polish(fine_, 2);
  drop_unseen(fine_);
}

void ScrewFit::carry_over(std::span<const View> views, std::span<const Rigid> motions) {
  if (bodies_but().empty()) return;
  for (std::size_t i = 0; i < bodies_.size(); ++i) {
    if (bodies_[i]) bodies_[i] = bodies_[i]->moved(motions[i]);
    for (ScrewBody& other : runners_up_[i]) other = other.moved(motions[i]);
  }
  make_levels(views, region_of_bodies());
}

bool ScrewFit::try_other_pairings() {
  std::vector<Alternative> alternatives = other_pairings(bodies_, cameras_);
  for (int i = 0; i < std::ssize(bodies_); ++i) {
    for (const ScrewBody& other : bodies_[i] ? runners_up_[i] : ScrewBodies()) alternatives.push_back({{i}, {other}});
  }
  log_.spend(alternatives.size());
  std::vector<double> losses(alternatives.size(), HUGE_VAL);
  parallel_for(static_cast<int>(alternatives.size()), 1, [&](int k) {
    auto& [screws, bodies] = alternatives[k];
    ScrewBodies now;
    for (const int i : screws) now.push_back(bodies_[i].value());
    const ScrewBodies others = bodies_but(screws);
    for (const Level* level : {&coarse_, &fine_}) {
      const MetalTerm term(*level, others);
      const double loss = term.optimise(bodies, 6, level == &fine_) - term.cost(now);
      const bool is_back = std::ranges::equal(
          bodies, now, [](const ScrewBody& a, const ScrewBody& b) { return mm_between(a.shaft(), b.shaft()) < 0.3; });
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
    const bool wins = losses[k] < -kDecisive / 5 && std::ranges::none_of(screws, [&](int i) { return has_changed[i]; });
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
  polish(fine_, 6);
  for (int round = 0; round < kMostRounds; ++round) {
    for (std::size_t view = 0; view < fine_.size(); ++view) coarse_[view].law = fine_[view].law;
    if (!try_other_pairings()) break;
    polish(fine_, 4);
  }
  if (drop_unseen(fine_)) polish(fine_, 4);

  const ScrewBodies all = bodies_but();
  if (all.empty()) return fitted;
  const Matrix hessian = MetalTerm(fine_, {}).linearise(all, true).hessian;
  const Matrix covariance = Cholesky(hessian).solve(Matrix::Identity(hessian.rows(), hessian.cols()));
  Eigen::Index first = 0;
  for (std::size_t i = 0; i < bodies_.size(); ++i) {
    if (!bodies_[i]) continue;
    fitted[i] = FittedScrew{*bodies_[i], {}, covariance.block<6, 6>(first, first), rivals_[i]};
    first += std::ssize(bodies_[i]->free_parameters(true));
  }
  parallel_for(static_cast<int>(bodies_.size()), 1, [&](int i) {
    if (fitted[i]) fitted[i]->match = MetalTerm(fine_, bodies_but(std::array{i})).match(fitted[i]->body);
  });
  return fitted;
}

Image ScrewFit::without_metal(std::size_t index, Image attenuation, const Distortion* distortion) const {
  if (fine_.empty()) return attenuation;
  const MetalView& view = fine_[index];
  const PixelArray drawn = view.law(path_of(bodies_but(), view, static_cast<int>(index)));
  const Image shadow = blur({static_cast<int>(drawn.rows()), static_cast<int>(drawn.cols()),
                             std::span<const float>(drawn.data(), drawn.size())},
                            0.75);
  // The level's pixels are the view's, scaled and shifted.
  const auto in_level = [&](const Vec2& pixel) -> Vec2 {
    return view.camera.project(cameras_[index].point_at(pixel, 100)).array() + kGradientBorder;
  };
  const Vec2 first = in_level(Vec2::Zero());
  const Vec2 scale = in_level(Vec2::Ones()) - first;
  parallel_for(attenuation.height, 32, [&](int y) {
    for (int x = 0; x < attenuation.width; ++x) {
      const Vec2 at =
          first + scale.cwiseProduct(distortion != nullptr ? distortion->corrected(Vec2(x, y)) : Vec2(x, y));
      if (!(at.minCoeff() >= 0 && at.x() < shadow.width - 1 && at.y() < shadow.height - 1)) continue;
      const Eigen::Vector2i low = at.cast<int>();
      const Eigen::Vector2f within = (at - low.cast<double>()).cast<float>();
      const auto of_row = [&](int row) {
        return std::lerp(shadow(low.x(), row), shadow(low.x() + 1, row), within.x());
      };
      attenuation(x, y) -= std::lerp(of_row(low.y()), of_row(low.y() + 1), within.y());
    }
  });
  return attenuation;
}

}  // namespace rayfit
