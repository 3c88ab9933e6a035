#include "core/solve/solver.h"

#include <algorithm>

#include "core/base/parallel.h"
#include "core/solve/nlopt_loop.h"

namespace rayfit {
namespace {

Summary evaluated(const ImageTerm& images, const State& state) {
  return {state, images.evaluate(state, ImageTerm::Order::hessian), state.penalty()};
}

Summary levenberg_marquardt(const ImageTerm& images, const State& state, int steps) {
  // Root mean square moves of the projections, in pixels of the level.
  constexpr double kLongestStep = 1;
  constexpr double kShortestStep = 0.025;
  constexpr double kDamping = 1e-4;
  Summary best = evaluated(images, state);
  double scale = kTrueHessian;  // of the Hessian that steps have met, over the estimate
  double radius = kLongestStep;
  for (int taken = 0; taken < steps && best.images.shift_hessian > 0; ++taken) {
    const Evaluation& here = best.images;
    Matrix hessian = kNatsPerScore * scale * here.hessian + best.penalty.hessian;
    hessian.diagonal().array() += kDamping * here.shift_hessian;
    Vector step = Cholesky(std::move(hessian)).solve(kNatsPerScore * here.gradient - best.penalty.gradient);
    const auto along_step = [&] { return step.dot(here.hessian.lazyProduct(step)); };
    const double length = std::sqrt(along_step() / here.shift_hessian) / images.pixel_mm();
    if (!(std::min(length, radius) > kShortestStep)) {
      best.stop = std::isfinite(length) ? Stop::converged : Stop::failed;
      break;
    }
    step *= std::min(1.0, radius / length);

    State moved = best.state;
    moved.set_parameters(best.state.parameters() + step);
    Summary next = evaluated(images, moved);
    const double met = step.dot(here.gradient - next.images.gradient) / along_step();
    scale = std::clamp(std::clamp(met, scale / 2, 2 * scale), 0.1, 2.0);
    if (next.nats() > best.nats()) {
      best = std::move(next);
      radius = std::min(kLongestStep, 1.5 * radius);
    } else {
      radius = 0.4 * std::min(length, radius);
    }
  }
  return best;
}

}  // namespace

Summary solve(ImageTerm& images, State state, const SolverOptions& options) {
  Summary best{std::move(state)};
  for (int level = options.first_level; level <= options.last_level; ++level) {
    images.set_level(level, best.state);
    if (options.steps > 0 || !options.precision) best = levenberg_marquardt(images, best.state, options.steps);
  }
  return options.precision ? run_nlopt(images, best.state, options.optimizer, *options.precision) : best;
}

Summary solve_priors(State state) {
  constexpr int kMostSteps = 10;
  Summary best{.state = state, .penalty = state.penalty()};
  for (int step = 0; step < kMostSteps && best.stop != Stop::converged; ++step) {
    const Matrix damped = best.penalty.hessian + 1e-9 * Matrix::Identity(state.size(), state.size());
    state.set_parameters(best.state.parameters() - Cholesky(damped).solve(best.penalty.gradient));
    Penalty penalty = state.penalty();
    if (!(penalty.value < best.penalty.value - 1e-4)) best.stop = Stop::converged;
    if (penalty.value < best.penalty.value) std::tie(best.state, best.penalty) = std::pair(state, std::move(penalty));
  }
  return best;
}

Matrix covariance_of(const ImageTerm& images, const Summary& solution) {
  const Information seen = images.information(solution.state, solution.images);
  const Matrix prior = solution.state.penalty().hessian;
  const Cholesky whole(seen.hessian + prior + 1e-9 * Matrix::Identity(prior.rows(), prior.cols()));
  return whole.solve(
      whole.solve(views_per_direction(images.first_object().views()) * seen.scatter + prior).transpose());
}

std::pair<Vector, double> predicted_step(const Summary& solution) {
  const Vector gradient = kNatsPerScore * solution.images.gradient - solution.penalty.gradient;
  const Vector step =
      Cholesky(kNatsPerScore * kTrueHessian * solution.images.hessian + solution.penalty.hessian).solve(gradient);
  return {step, step.dot(gradient) / (2 * kNatsPerScore)};
}

double log_evidence(const ImageTerm& images, const State& state, const Evaluation& found) {
  // A residual that the model cannot follow is alike over many tiles, and would pass for evidence of a supple prior.
  constexpr double kCredited = 0.3;
  const Information seen = images.information(state, found);
  const double weight = std::min(kCredited * seen.hessian.trace() / seen.scatter.trace(), 1.0);
  const Penalty penalty = state.penalty();
  const Cholesky whole(weight * seen.hessian + penalty.hessian);
  const Vector gradient = weight * kNatsPerScore * found.gradient - penalty.gradient;
  const double explained = gradient.dot(Vector(whole.solve(gradient)));
  return (explained + Cholesky(penalty.hessian).log_determinant() - whole.log_determinant()) / 2 - penalty.value;
}

std::vector<Summary> solve_each(Evaluator& evaluator, int count, const std::function<Summary(Evaluator&, int)>& work) {
  evaluator.level(kJudging);
  std::vector<Summary> all(count, Summary{State({}, 0)});
  parallel_jobs(count, [&](int i) {
    ObjectLog log = evaluator.log().aside();
    Evaluator own(log, evaluator);
    all[i] = work(own, i);
  });
  return all;
}

}  // namespace rayfit
