#include "core/search/refine.h"

#include <exception>
#include <nlopt.hpp>

namespace rayfit {
namespace {

using Order = Problem::Order;

constexpr double kReachPixels = 20;

/// A problem as NLopt sees it. Its variables are scaled so that the hill is round: by the curvature at the start if the
/// optimizer uses gradients, so that its first step is Newton's, and otherwise by the pixel's size.
class Loop {
 public:
  Loop(const Problem& problem, Vector origin, nlopt::opt& optimizer, bool uses_gradient, double tolerance)
      : problem_(problem),
        optimizer_(optimizer),
        pixel_mm_(problem.first_object().pixel_mm(problem.query().level)),
        tolerance_mm_(tolerance * pixel_mm_),
        parameters_from_variables_(pixel_mm_ * Matrix::Identity(problem.size(), problem.size())),
        origin_(std::move(origin)),
        best_parameters_(origin_) {
    start_ = problem.evaluate(best_parameters_, uses_gradient ? Order::hessian : Order::value);
    if (problem.query().metric != Metric::patch_gradient) {
      const Matrix hessian = start_.hessian;
      const double usual =
          uses_gradient ? start_.score.value : problem.evaluate(best_parameters_, Order::hessian).score.value;
      if (uses_gradient) start_ = problem.evaluate(best_parameters_, Order::gradient);
      start_.hessian = hessian;
      nats_per_score_ *= std::max(1.0, std::abs(usual)) / std::max(std::abs(start_.score.value), 0.01F);
    }
    if (uses_gradient) whiten();
  }

  static double call(unsigned size, const double* variables, double* gradient, void* self) {
    auto& loop = *static_cast<Loop*>(self);
    try {
      return loop.evaluate(Eigen::Map<const Vector>(variables, size), gradient);
    } catch (...) {
      // NLopt would replace the exception with one of its own.
      loop.fault_ = std::current_exception();
      loop.optimizer_.force_stop();
      return 0;
    }
  }

  [[nodiscard]] Refinement result(bool ran_out) const {
    if (fault_) std::rethrow_exception(fault_);
    return {problem_.placement(best_parameters_), best_score_, has_arrived_ || !ran_out, best_parameters_};
  }

 private:
  void whiten() {
    const Matrix hessian = kTrueHessian * kNatsPerScore * start_.hessian + problem_.prior().precision;
    constexpr int kMostToDecompose = 30;
    if (problem_.size() > kMostToDecompose) {
      parameters_from_variables_ =
          Cholesky(hessian + 1e-6 * hessian.diagonal().mean() * parameters_from_variables_ / pixel_mm_).whitening();
      return;
    }
    const Eigensystem hill = eigensystem_of(hessian);
    const double flattest = 0.003 * hill.values.mean() + 1e-6 / (pixel_mm_ * pixel_mm_);
    parameters_from_variables_ = hill.with_values((hill.values.cwiseMax(0).array() + flattest).rsqrt());
  }

  double evaluate(const Vector& variables, double* gradient) {
    const Vector parameters = origin_ + parameters_from_variables_.lazyProduct(variables);
    if (gradient != nullptr) std::fill_n(gradient, variables.size(), 0.0);
    // A finite penalty, as NLopt's algorithms stall on any other.
    if (fault_ || has_arrived_ ||
        !((parameters - origin_).lpNorm<Eigen::Infinity>() <= kReachPixels * pixel_mm_ * 1.001))
      return best_value_.value_or(0) - std::abs(best_value_.value_or(0)) - 1;
    if (gradient != nullptr && best_value_ && (parameters - best_parameters_).norm() < tolerance_mm_ / 4)
      return arrive();

    const Problem::Evaluation found =
        variables.isZero(0) ? start_
                            : problem_.evaluate(parameters, gradient != nullptr ? Order::gradient : Order::value);
    const Problem::Penalty penalty = problem_.penalty(parameters);
    const double value = nats_per_score_ * found.score.value - penalty.value;
    const bool is_best = !best_value_ || value > *best_value_;
    if (is_best) keep(parameters, found.score, value);
    if (gradient == nullptr) return value;

    Eigen::Map<Vector> by_variables(gradient, variables.size());
    by_variables =
        parameters_from_variables_.transpose().lazyProduct(Vector(nats_per_score_ * found.gradient - penalty.gradient));
    if (is_best && parameters_from_variables_.lazyProduct(by_variables).norm() < tolerance_mm_ / 2) arrive();
    return value;
  }

  /// NLopt's own tolerances would be on its variables, whose scale is not the pixel's.
  double arrive() {
    has_arrived_ = true;
    optimizer_.force_stop();
    return *best_value_;
  }

  void keep(const Vector& parameters, const Score& score, double value) {
    best_parameters_ = parameters;
    best_score_ = score;
    best_value_ = value;
    if (problem_.query().only_view) return;
    problem_.first_object().log().report(problem_.query().level, share(score),
                                         problem_.placement(parameters).world_from_volume[0]);
  }

  const Problem& problem_;
  nlopt::opt& optimizer_;
  double pixel_mm_;
  double tolerance_mm_;
  double nats_per_score_ = kNatsPerScore;
  Matrix parameters_from_variables_;
  Vector origin_;
  Problem::Evaluation start_;
  Vector best_parameters_;
  Score best_score_;
  std::optional<double> best_value_;
  bool has_arrived_ = false;
  std::exception_ptr fault_;
};

}  // namespace

Refinement refine(const Problem& problem, Optimizer optimizer, const Precision& precision,
                  const std::optional<Vector>& start) {
  const bool uses_gradient = optimizer == Optimizer::automatic || optimizer == Optimizer::lbfgs;
  nlopt::opt nlopt(uses_gradient                     ? nlopt::LD_LBFGS
                   : optimizer == Optimizer::subplex ? nlopt::LN_SBPLX
                                                     : nlopt::LN_BOBYQA,
                   problem.size());
  Loop loop(problem, start.value_or(Vector::Zero(problem.size())), nlopt, uses_gradient, precision.tolerance);
  nlopt.set_max_objective(&Loop::call, &loop);
  const int most = precision.most_evaluations * (start ? 1 : std::max(1, problem.size() / 6));
  if (uses_gradient) {
    constexpr unsigned kRememberedSteps = 12;  // by default it clears megabytes for them
    nlopt.set_vector_storage(kRememberedSteps);
    nlopt.set_maxeval(most / 4);
  } else {
    nlopt.set_lower_bounds(-kReachPixels);
    nlopt.set_upper_bounds(kReachPixels);
    nlopt.set_initial_step(precision.first_step);
    nlopt.set_xtol_abs(precision.tolerance);
    nlopt.set_maxeval(optimizer == Optimizer::subplex ? 3 * most : most);
  }
  std::vector<double> variables(problem.size(), 0.0);
  double value = 0;
  try {
    return loop.result(nlopt.optimize(variables, value) == nlopt::MAXEVAL_REACHED);
  } catch (const std::runtime_error&) {
    // Round-off, a failed line search or our own stop. The loop holds the best that it met, or the fault.
    return loop.result(false);
  }
}

std::unique_ptr<ParameterBlock> pose_block(const SearchSpace& space, std::size_t object, const Rigid& start,
                                           std::optional<int> only_view) {
  return std::make_unique<PoseBlock>(object, space.motion, space.motion.chart(start, space.evaluator.views(only_view)));
}

Refinement refine_pose(const SearchSpace& space, const Query& query, Optimizer optimizer, const Precision& precision,
                       const Rigid& start) {
  ParameterBlocks blocks;
  blocks.push_back(pose_block(space, 0, start, query.only_view));
  return refine(Problem({&space.evaluator}, {start}, std::move(blocks), query), optimizer, precision);
}

}  // namespace rayfit
