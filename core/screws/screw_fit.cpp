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

bool is_seen(const ScrewMatch& match) {
  return match.own >= kLeastMatch && match.strength >= kLeastStrength && match.over_bone >= kLeastOverBone &&
         std::ranges::all_of(match.by_view,
                             [](const std::optional<double>& own) { return own.value_or(1) >= kLeastMatch; });
}

/// Nothing holds the far end of a wire that runs out of every view.
double seen_length(const Segment& shaft, std::span<const MetalView> views) {
  const auto is_seen_at = [&](double from_tip) {
    return std::ranges::any_of(
        views, [&](const MetalView& view) { return view.camera.sees(shaft.at(shaft.length() - from_tip), -0.01); });
  };
  // The fit may stop short of the edge, and the more so as the shaft is longer.
  if (is_seen_at(shaft.length() + std::max(6.0, 0.1 * shaft.length()))) return HUGE_VAL;
  double mm = std::floor(shaft.length());
  while (mm > 1 && !is_seen_at(mm)) --mm;
  return mm;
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

}  // namespace

ScrewFit::ScrewFit(ObjectLog& log, std::vector<ScrewClues> clues, int seed)
    : log_(log),
      clues_(std::move(clues)),
      random_(seed),
      bodies_(clues_.size()),
      runners_up_(clues_.size()),
      tried_(clues_.size()),
      rivals_(clues_.size()) {}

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

bool ScrewFit::drop_unseen() {
  std::vector<double> unseen(bodies_.size(), HUGE_VAL);
  parallel_for(static_cast<int>(bodies_.size()), 1, [&](int i) {
    if (!bodies_[i]) return;
    if (const ScrewMatch match = MetalTerm(fine_, bodies_but(std::array{i})).match(*bodies_[i]); !is_seen(match))
      unseen[i] = match.own;
  });
  // Of two on the same metal, one must stay.
  const auto worst = std::ranges::min_element(unseen);
  if (*worst == HUGE_VAL) return false;
  bodies_[worst - unseen.begin()].reset();
  drop_unseen();
  return true;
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
  std::vector<double> margins(alternatives.size(), kDecisive);
  parallel_for(static_cast<int>(alternatives.size()), 1, [&](int k) {
    auto& [screws, bodies] = alternatives[k];
    ScrewBodies now;
    for (const int i : screws) now.push_back(bodies_[i].value());
    const ScrewBodies others = bodies_but(screws);
    const bool is_near = screws.size() == 1 && (bodies[0].axis().entry - now[0].axis().entry).norm() < 1.5;
    for (std::size_t n = 0; n < screws.size(); ++n) bodies[n] = bodies[n].made_as(now[n]);
    const auto loss_after = [&](const Level& level, ScrewBodies& own, int steps) {
      const MetalTerm term(level, others);
      const double loss = term.optimise(own, steps, &level == &fine_ ? Freed::details : Freed::pose) - term.cost(now);
      const bool is_back = std::ranges::equal(
          own, now, [](const ScrewBody& a, const ScrewBody& b) { return a.shaft().apart_from(b.shaft()) < 0.4; });
      return is_back ? HUGE_VAL : loss;
    };
    ScrewBodies rough = bodies;
    if (!is_near && loss_after(coarse_, rough, 6) > 2 * kDecisive) return;
    // The coarse level spoils what the present pair has had many steps to get right, so its rival must keep that too.
    const MetalTerm fine(fine_, others);
    if (screws.size() == 1 || fine.cost(rough) < fine.cost(bodies)) bodies = rough;
    losses[k] = loss_after(fine_, bodies, screws.size() == 1 ? 6 : 14);
    // Two pairings cast almost one shadow, so what the shapes lack can choose between them, however little the noise.
    constexpr double kShapesShare = 0.02;
    const auto is_moved = [&](int n) {
      return alternatives[k].bodies[n].shaft().apart_from(now[n].shaft()) > 1.5 * kOtherPlaceMm;
    };
    if (screws.size() == 2 && (is_moved(0) || is_moved(1)))
      margins[k] = std::max(kDecisive, -kShapesShare * fine.cost(now));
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
    for (std::size_t n = 0; n < screws.size() && losses[k] < margins[k]; ++n) {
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
  std::vector<std::optional<FittedScrew>> fitted(bodies_.size());
  if (bodies_but().empty()) return fitted;
  polish(fine_, 10);
  try_flat_ends();
  // A tip that has slid may now be its neighbour's.
  for (int pass = 0; pass < 2; ++pass) {
    for (int round = 0; round < kMostRetries; ++round) {
      for (std::size_t view = 0; view < fine_.size(); ++view) coarse_[view].law = fine_[view].law;
      if (!try_other_pairings()) break;
      polish(fine_, 4);
    }
    if (!slide_hidden_tips()) break;
  }
  if (drop_unseen()) polish(fine_, 4);

  const ScrewBodies all = bodies_but();
  if (all.empty()) return fitted;
  const MetalTerm with_all(fine_, all);
  const Matrix hessian = MetalTerm(fine_, {}).linearise(all, Freed::makes).hessian;
  const Matrix covariance = Cholesky(hessian).solve(Matrix::Identity(hessian.rows(), hessian.cols()));
  const std::vector<std::string> doubts = doubts_of_identity();
  Eigen::Index first = 0;
  for (std::size_t i = 0; i < bodies_.size(); ++i) {
    if (!bodies_[i]) continue;
    Mat6 axes = Mat6::Zero();
    axes.topLeftCorner<3, 3>() = axes.bottomRightCorner<3, 3>() = bodies_[i]->step_axes();
    fitted[i] =
        FittedScrew{*bodies_[i], {}, axes * covariance.block<6, 6>(first, first) * axes.transpose(), rivals_[i]};
    fitted[i]->doubt = doubts[i];
    if (const std::optional<Vec3> tip = metal_beyond(with_all, *bodies_[i]))
      fitted[i]->rivals.push_back({bodies_[i]->axis().entry, *tip});
    first += std::ssize(bodies_[i]->free_parameters(true));
  }
  parallel_for(static_cast<int>(bodies_.size()), 1, [&](int i) {
    if (!fitted[i]) return;
    const MetalTerm term(fine_, bodies_but(std::array{i}));
    fitted[i]->match = term.match(fitted[i]->body);
    fitted[i]->seen_mm = seen_length(fitted[i]->body.shaft(), fine_);
    fitted[i]->covariance.topLeftCorner<3, 3>() += term.covariance_of_hiding(fitted[i]->body);
  });
  return fitted;
}

}  // namespace rayfit
