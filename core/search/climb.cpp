#include "core/search/climb.h"

#include <algorithm>

#include "core/search/refine.h"

namespace rayfit {
namespace {

/// What a unit of the score's slope is worth, by how much the tiles' slopes scatter. Neighbouring tiles err alike.
double measured_nats(const TiledProblem::Detail& detail) {
  constexpr double kAlike = 2;
  return kTrueHessian * detail.firmness / std::max(kAlike * detail.scatter, 1e-12);
}

}  // namespace

Foothold optimise(TiledProblem& problem, int level, const Vector& start, int steps) {
  // Root mean square moves of the shadows, in pixels of the level.
  constexpr double kLongestStep = 1;
  constexpr double kShortestStep = 0.025;
  constexpr double kDamping = 1e-4;
  problem.set_level(level, start);
  const double pixel_mm = problem.first_object().pixel_mm(level);
  Foothold best{start, problem.detail(start)};
  Problem::Penalty penalty = problem.penalty(start);
  double stiffness = kTrueHessian;
  double radius = kLongestStep;
  for (int taken = 0; taken < steps && best.detail.firmness > 0; ++taken) {
    const TiledProblem::Detail& here = best.detail;
    Matrix hessian = kNatsPerScore * stiffness * here.hessian + problem.prior().precision;
    hessian.diagonal().array() += kDamping * here.firmness;
    Vector step = Cholesky(std::move(hessian)).solve(kNatsPerScore * here.gradient - penalty.gradient);
    const auto bend_along = [&] { return step.dot(here.hessian.lazyProduct(step)); };
    const double length = std::sqrt(bend_along() / here.firmness) / pixel_mm;
    if (!(std::min(length, radius) > kShortestStep)) break;
    step *= std::min(1.0, radius / length);

    Foothold next{best.parameters + step, {}};
    next.detail = problem.detail(next.parameters);
    const Problem::Penalty next_penalty = problem.penalty(next.parameters);
    const double met = step.dot(here.gradient - next.detail.gradient) / bend_along();
    stiffness = std::clamp(std::clamp(met, stiffness / 2, 2 * stiffness), 0.1, 2.0);
    if (kNatsPerScore * (next.detail.score.value - here.score.value) > next_penalty.value - penalty.value) {
      best = std::move(next);
      penalty = next_penalty;
      radius = std::min(kLongestStep, 1.5 * radius);
    } else {
      radius = 0.4 * std::min(length, radius);
    }
  }
  return best;
}

std::pair<Vector, double> promised_top(const TiledProblem& problem, const Foothold& here) {
  const Vector slope = kNatsPerScore * here.detail.gradient - problem.penalty(here.parameters).gradient;
  const Vector step =
      Cholesky(kNatsPerScore * kTrueHessian * here.detail.hessian + problem.prior().precision).solve(slope);
  return {here.parameters + step, here.detail.score.value + step.dot(slope) / (2 * kNatsPerScore)};
}

Foothold climb_to_the_top(TiledProblem& problem, const Vector& start) {
  constexpr int kSteps = 6;
  constexpr Precision kPolish{.tolerance = 0.1, .most_evaluations = 24};
  const Vector top =
      refine(problem, Optimizer::lbfgs, kPolish, optimise(problem, kFinest, start, kSteps).parameters).parameters;
  return {top, problem.detail(top)};
}

Matrix covariance_at(const TiledProblem& problem, const Foothold& top) {
  const Matrix held = kNatsPerScore * kTrueHessian * top.detail.hessian;
  const Cholesky whole(held + problem.prior().precision + 1e-9 * Matrix::Identity(problem.size(), problem.size()));
  return whole.solve(
      whole.solve(kNatsPerScore / measured_nats(top.detail) * held + problem.prior().precision).transpose());
}

double log_evidence(const TiledProblem& problem, const Foothold& top) {
  // Misfit that the model cannot follow is alike over many tiles, and would pass for evidence of a supple prior.
  constexpr double kCredited = 0.3;
  const double nats = std::min(kCredited * measured_nats(top.detail), kNatsPerScore);
  const Problem::Penalty penalty = problem.penalty(top.parameters);
  const Cholesky whole(nats * kTrueHessian * top.detail.hessian + problem.prior().precision);
  const Vector slope = nats * top.detail.gradient - penalty.gradient;
  return (slope.dot(Vector(whole.solve(slope))) + Cholesky(problem.prior().precision).log_determinant() -
          whole.log_determinant()) /
             2 -
         penalty.value;
}

}  // namespace rayfit
