#include "core/solve/nlopt_loop.h"

#include <exception>
#include <nlopt.hpp>

namespace rayfit {
namespace {

using Order = ImageTerm::Order;

constexpr double kFarthestPixels = 20;

/// A problem as NLopt sees it. Its variables are scaled so that the basin is round: by the first Hessian if the
/// optimizer uses gradients, so that its first step is Newton's, and otherwise by the pixel's size.
class Loop {
 public:
  Loop(const ImageTerm& images, const State& state, nlopt::opt& optimizer, bool uses_gradient, double tolerance)
      : images_(images),
        optimizer_(optimizer),
        pixel_mm_(images.pixel_mm()),
        tolerance_mm_(tolerance * pixel_mm_),
        parameters_from_variables_(pixel_mm_ * Matrix::Identity(state.size(), state.size())),
        origin_(state.parameters()),
        first_(images.evaluate(state, uses_gradient ? Order::hessian : Order::value)),
        best_{state, first_, state.penalty()} {
    if (uses_gradient) whiten(kTrueHessian * kNatsPerScore * first_.hessian + best_.penalty.hessian);
    if (images.metric() == Metric::patch_gradient) return;
    const double usual = uses_gradient ? first_.score.value : images.evaluate(state, Order::hessian).score.value;
    if (uses_gradient) best_.images = first_ = images.evaluate(state, Order::gradient);
    nats_per_score_ *= std::max(1.0, std::abs(usual)) / std::max(std::abs(first_.score.value), 0.01F);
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

  [[nodiscard]] Summary result(nlopt::result code) {
    if (fault_) std::rethrow_exception(fault_);
    // A line search stalls on the score's ripple too, but only after some tries, and where little is left to gain.
    constexpr double kLittle = 0.05;
    const bool is_near = promised_gain_ < kLittle * std::max(1.0, nats_per_score_ * std::abs(best_.images.score.value));
    const bool has_given_up = code < 0 && code != nlopt::ROUNDOFF_LIMITED && !has_arrived_;
    const bool has_failed = has_given_up ? !is_near || optimizer_.get_numevals() <= 2 : has_stalled_ && !is_near;
    best_.stop = has_failed                                        ? Stop::failed
                 : code == nlopt::MAXEVAL_REACHED && !has_arrived_ ? Stop::out_of_steps
                                                                   : Stop::converged;
    return std::move(best_);
  }

 private:
  void whiten(const Matrix& hessian) {
    constexpr int kMostToDecompose = 30;
    if (hessian.rows() > kMostToDecompose) {
      parameters_from_variables_ =
          Cholesky(hessian + 1e-6 * hessian.diagonal().mean() * parameters_from_variables_ / pixel_mm_).whitening();
      return;
    }
    const Eigensystem basin = eigensystem_of(hessian);
    const double flattest = 0.003 * basin.values.mean() + 1e-6 / (pixel_mm_ * pixel_mm_);
    parameters_from_variables_ = basin.with_values((basin.values.cwiseMax(0).array() + flattest).rsqrt());
  }

  double evaluate(const Vector& variables, double* gradient) {
    const Vector parameters = origin_ + parameters_from_variables_.lazyProduct(variables);
    if (gradient != nullptr) std::fill_n(gradient, variables.size(), 0.0);
    // A finite penalty, as NLopt's algorithms stall on any other.
    if (fault_ || has_arrived_ ||
        !((parameters - origin_).lpNorm<Eigen::Infinity>() <= kFarthestPixels * pixel_mm_ * 1.001))
      return best_value_.value_or(0) - std::abs(best_value_.value_or(0)) - 1;
    has_stalled_ =
        gradient != nullptr && best_value_ && (parameters - best_.state.parameters()).norm() < tolerance_mm_ / 4;
    if (has_stalled_) return arrive();

    Summary here{best_.state};
    here.state.set_parameters(parameters);
    here.images = variables.isZero(0)
                      ? first_
                      : images_.evaluate(here.state, gradient != nullptr ? Order::gradient : Order::value);
    here.penalty = here.state.penalty();
    const double value = nats_per_score_ * here.images.score.value - here.penalty.value;
    Eigen::Map<Vector> by_variables(gradient, gradient != nullptr ? variables.size() : 0);
    if (gradient != nullptr) {
      by_variables = parameters_from_variables_.transpose().lazyProduct(
          Vector(nats_per_score_ * here.images.gradient - here.penalty.gradient));
    }
    if (best_value_ && !(value > *best_value_)) return value;
    best_ = std::move(here);
    best_value_ = value;
    images_.first_object().log().report(images_.level(), share(best_.images.score), best_.pose());
    if (gradient == nullptr) return value;
    promised_gain_ = by_variables.squaredNorm() / 2;
    return parameters_from_variables_.lazyProduct(by_variables).norm() < tolerance_mm_ / 2 ? arrive() : value;
  }

  /// NLopt's own tolerances would be on its variables, whose scale is not the pixel's.
  double arrive() {
    has_arrived_ = true;
    optimizer_.force_stop();
    return best_value_.value();
  }

  const ImageTerm& images_;
  nlopt::opt& optimizer_;
  double pixel_mm_;
  double tolerance_mm_;
  double nats_per_score_ = kNatsPerScore;
  Matrix parameters_from_variables_;
  Vector origin_;
  Evaluation first_;
  Summary best_;
  std::optional<double> best_value_;
  double promised_gain_ = HUGE_VAL;  ///< in nats, by a Newton step from the best
  bool has_stalled_ = false;
  bool has_arrived_ = false;
  std::exception_ptr fault_;
};

}  // namespace

Summary run_nlopt(const ImageTerm& images, const State& state, Optimizer optimizer, const Precision& precision) {
  const bool uses_gradient = optimizer == Optimizer::automatic || optimizer == Optimizer::lbfgs;
  nlopt::opt nlopt(uses_gradient                     ? nlopt::LD_LBFGS
                   : optimizer == Optimizer::subplex ? nlopt::LN_SBPLX
                                                     : nlopt::LN_BOBYQA,
                   state.size());
  Loop loop(images, state, nlopt, uses_gradient, precision.tolerance);
  nlopt.set_max_objective(&Loop::call, &loop);
  if (uses_gradient) {
    constexpr unsigned kRememberedSteps = 12;  // by default it clears megabytes for them
    nlopt.set_vector_storage(kRememberedSteps);
    nlopt.set_maxeval(precision.most_evaluations / 4);
  } else {
    nlopt.set_lower_bounds(-kFarthestPixels);
    nlopt.set_upper_bounds(kFarthestPixels);
    nlopt.set_initial_step(precision.first_step);
    nlopt.set_xtol_abs(precision.tolerance);
    nlopt.set_maxeval((optimizer == Optimizer::subplex ? 3 : 1) * precision.most_evaluations);
  }
  std::vector<double> variables(state.size(), 0.0);
  double value = 0;
  nlopt::result code = nlopt::FAILURE;
  try {
    code = nlopt.optimize(variables, value);
  } catch (const std::runtime_error&) {
    code = nlopt.last_optimize_result();
  }
  return loop.result(code);
}

}  // namespace rayfit
