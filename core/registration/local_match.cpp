#include "core/registration/local_match.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

// A large ball has more to go by, and a small one less bone that may have stayed behind.
constexpr std::array kRadiiMm{40.0, 20.0};
constexpr double kReachMm = 13;
constexpr double kUsualPixelMm = 0.8;  // on the judging level; with finer ones all lengths shrink

// docs/method.md says on what these were fitted.
constexpr std::array kNatsPerGain{0.56, 0.3};
constexpr double kRelaxedNats = -2.7;
constexpr double kMovedNats = -4.4;
constexpr double kAbsentNats = -5.9;
constexpr double kRelaxedPerResidual = 1.6;
constexpr double kMovedPerResidual = 1.3;
constexpr double kAbsentPerLack = 1.1;
constexpr double kGainPerLack = 0.5;    // bone that is not where it was is likelier to be where it gains
constexpr double kTail = 0.87;          // the prior of a move d mm from the relaxed fit's is (1 + d²)^-kTail
constexpr double kExpectedShare = 0.2;  // of the whole's match, under which a ball counts as absent
constexpr double kHeldVariance = 0.4;
constexpr double kRelaxedVariance = 2.2;
constexpr double kMovedVariance = 2.5;
constexpr double kUnevenShare = 0.06;  // of a ball's move, by which its middle differs
constexpr double kAbsentMm = 3.5;

/// What the images say of some moves, the first of which is none.
struct Likelihood {
  std::vector<double> nats;
  double shortfall = 0;  ///< of the balls where they are, from the least that present bone scores
  Mat3 hessian = Mat3::Zero();
};

Likelihood likelihood_of(const LocalMatcher::Surroundings& around, std::span<const Vec3> moves, double whole_match) {
  Likelihood total{std::vector<double>(moves.size())};
  for (std::size_t k = 0; k < around.balls.size(); ++k) {
    if (!around.balls[k]) continue;
    const std::vector<Quadratic> found = around.balls[k]->quadratics(moves);
    double spread = 0.01;
    for (const Quadratic& one : found) spread += one.score.spread / static_cast<double>(found.size());
    // Strong edges err more, but less than in proportion.
    const double weight = std::pow(spread, -0.25);
    for (std::size_t i = 0; i < found.size(); ++i)
      total.nats[i] += kNatsPerGain[k] * weight * (found[i].score.value - found[0].score.value);
    total.shortfall += weight * (kExpectedShare * whole_match * found[0].score.support - found[0].score.value);
    const auto best = std::ranges::max_element(found, {}, [](const Quadratic& one) { return one.score.value; });
    total.hessian += weight * best->hessian.topLeftCorner<3, 3>();
  }
  return total;
}

/// 0 for a body that fits as rigid ones do, and about 2 for one that has plainly deformed.
double residual_index(std::optional<double> gain) {
  constexpr double kFloor = 0.01;
  constexpr double kUsual = 0.02;
  return std::log((std::clamp(gain.value_or(kUsual), 0.0, 1.0) + kFloor) / (kUsual + kFloor));
}

}  // namespace

LocalMatcher::LocalMatcher(Evaluator& whole, Placed placed, bool looks_far)
    : whole_(whole),
      placed_(std::move(placed)),
      scale_(std::min(1.0, whole.pixel_mm(kJudging) / kUsualPixelMm)),
      drawn_(whole.pyramid().draw_all(placed_)),
      looks_far_(looks_far) {}

double LocalMatcher::reach_mm() const { return (looks_far_ ? 1 : 0.25) * scale_ * kReachMm; }

LocalMatcher::Surroundings LocalMatcher::explore(const Vec3& place) const {
  Surroundings around{place};
  parallel_jobs(kRadiiMm.size(), [&](int k) {
    std::unique_ptr<Model> part = placed_.model->part(place, scale_ * kRadiiMm[k]);
    if (part->shape().points.empty()) return;
    around.balls[k] = std::make_unique<Ball>(whole_, placed_, drawn_, std::move(part), place);
    around.optima[k] = around.balls[k]->optima(reach_mm(), looks_far_);
  });
  return around;
}

LocalPosterior LocalMatcher::weigh(const Surroundings& around, const Expected& expected) const {
  const Mat3 turn = placed_.world_from_volume.linear();
  const Vec3 ray = whole_.views()[0].camera.ray_in(placed_.world_from_volume, around.place);
  const Mat3 seen =
      Mat3::Identity() - (whole_.pyramid().has_parallax() ? 0 : 1 / ray.squaredNorm()) * ray * ray.transpose();

  constexpr std::size_t kGiven = 2;
  std::vector<Vec3> moves{Vec3::Zero(), turn * seen * expected.relaxed.mean};
  for (const std::vector<Vec3>& optima : around.optima) {
    for (const Vec3& optimum : optima) {
      const auto is_alike = [&](const Vec3& known) { return (known - optimum).norm() < 0.7 * scale_; };
      // One that has run out of reach has found no optimum.
      if (optimum.norm() < reach_mm() && std::none_of(moves.begin() + kGiven, moves.end(), is_alike))
        moves.push_back(optimum);
    }
  }

  auto [nats, shortfall, hessian] = likelihood_of(around, moves, expected.match);
  const double residual = residual_index(expected.residual_gain);
  // Hidden or overlaid bone scores little wherever it lies, so a shortfall counts ever less.
  const double lack = std::asinh(shortfall / 2);
  for (std::size_t i = 0; i < moves.size(); ++i) {
    if (i >= kGiven)
      nats[i] += kGainPerLack * std::max(lack, 0.0) * nats[i] + kMovedNats + kMovedPerResidual * residual;
    nats[i] -= kTail * std::log1p(((moves[i] - moves[1]) / scale_).squaredNorm());
  }
  nats[1] += kRelaxedNats + kRelaxedPerResidual * residual;
  nats.push_back(kAbsentNats + kMovedPerResidual * residual + kAbsentPerLack * lack);
  const Mat3 anywhere = std::pow(scale_ * kAbsentMm, 2) * Mat3::Identity();
  const Mat3 of_move = turn.transpose() * (hessian / kMovedVariance + anywhere.inverse()).inverse() * turn;

  LocalPosterior posterior{{{0, Vec3::Zero(), kHeldVariance * expected.held.covariance},
                            {0, turn.transpose() * moves[1], kRelaxedVariance * expected.relaxed.covariance}}};
  for (const Vec3& move : std::span(moves).subspan(kGiven)) {
    posterior.mixture.push_back(
        {0, turn.transpose() * move, of_move + (kUnevenShare * move).squaredNorm() * Mat3::Identity()});
  }
  posterior.mixture.push_back({0, Vec3::Zero(), anywhere});
  const double highest = std::ranges::max(nats);
  double total = 0;
  for (double& own : nats) total += own = std::exp(own - highest);
  for (std::size_t i = 0; i < nats.size(); ++i) {
    Component& one = posterior.mixture[i];
    one = {nats[i] / total, seen * one.mean, seen * one.covariance * seen};
  }
  posterior.absence = posterior.mixture.back().weight;
  posterior.move = mode_of(posterior.mixture, 1.5 * scale_);
  posterior.smooth_move = posterior.mixture[1].mean;
  return posterior;
}

double radius_beside(const LocalPosterior& own, const LocalPosterior& neighbour) {
  constexpr double kMovedAlike = 0.1;
  std::vector<Component> mixture = own.mixture;
  for (Component& one : mixture) one.weight *= 1 - kMovedAlike * (1 - neighbour.absence);
  for (const Component& one : std::span(neighbour.mixture).first(neighbour.mixture.size() - 1)) {
    const bool has_stayed = one.mean.isZero(0);
    mixture.push_back({kMovedAlike * one.weight,
                       has_stayed ? one.mean : one.mean - neighbour.smooth_move + own.smooth_move,
                       own.mixture[0].covariance});
  }
  return radius_about(mixture, own.move);
}

double LocalMatcher::radius_mm() const { return scale_ * kRadiiMm[0]; }

}  // namespace rayfit
