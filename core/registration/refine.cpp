#include "core/registration/refine.h"

#include <exception>
#include <nlopt.hpp>

namespace rayfit {
namespace {

/// The score as a function of parameters in pixels.
class Objective {
 public:
  Objective(const Workbench& bench, const Query& query, const Rigid& start, nlopt::opt& optimizer, const Chart& chart)
      : bench_(bench), query_(query), start_(start), optimizer_(optimizer), chart_(chart) {}

  static double call(unsigned size, const double* x, double* gradient, void* self) {
    auto& objective = *static_cast<Objective*>(self);
    try {
      return objective.evaluate(Eigen::Map<const Eigen::VectorXd>(x, size), gradient);
    } catch (...) {
      // NLopt would replace the exception with one of its own.
      objective.fault_ = std::current_exception();
      objective.optimizer_.force_stop();
      return 0;
    }
  }

  [[nodiscard]] Candidate best() const {
    if (fault_) std::rethrow_exception(fault_);
    return best_.value_or(Candidate{start_, 0});
  }

 private:
  [[nodiscard]] Rigid pose_at(const Parameters& x) const {
    return bench_.motion.constrain(chart_.moved(start_, bench_.matcher.level(query_.level).pixel_mm * x));
  }

  double evaluate(const Parameters& x, double* gradient) {
    constexpr double kDifference = 0.15;  // wide enough to step over the ripple of interpolation
    if (fault_ || !x.allFinite()) return 0;
    std::vector<Rigid> poses{pose_at(x)};
    for (int i = 0; gradient != nullptr && i < x.size(); ++i) {
      poses.push_back(pose_at(x + kDifference * Parameters::Unit(x.size(), i)));
      poses.push_back(pose_at(x - kDifference * Parameters::Unit(x.size(), i)));
    }
    const std::vector<Score> scores = bench_.matcher.totals(query_, poses);
    if (!best_) scale_ = 1.0 / std::max(scores[0].support, 1.0F);
    for (int i = 0; gradient != nullptr && i < x.size(); ++i) {
      gradient[i] = scale_ * (scores[2 * i + 1].value - scores[2 * i + 2].value) / (2 * kDifference);
    }
    if (!best_ || scores[0].value > best_->value) {
      best_ = {poses[0], scores[0].value};
      if (!query_.only_view) bench_.matcher.run().report(query_.level, share(scores[0]), poses[0]);
    }
    return scale_ * scores[0].value;
  }

  const Workbench& bench_;
  const Query& query_;
  const Rigid& start_;
  nlopt::opt& optimizer_;
  const Chart& chart_;
  double scale_ = 1;
  std::optional<Candidate> best_;
  std::exception_ptr fault_;
};

nlopt::algorithm algorithm_of(Optimizer optimizer) {
  switch (optimizer) {
    case Optimizer::subplex:
      return nlopt::LN_SBPLX;
    case Optimizer::lbfgs:
      return nlopt::LD_LBFGS;
    default:
      return nlopt::LN_BOBYQA;
  }
}

}  // namespace

Candidate refine(const Workbench& bench, Query query, Optimizer optimizer, const Precision& precision,
                 const Rigid& start) {
  constexpr double kReachPixels = 20;
  if (!is_local(query.metric)) query.window_pose = start;
  const std::span<const View> views = bench.matcher.views();
  const Chart chart = bench.motion.chart(start, query.only_view ? views.subspan(*query.only_view, 1) : views);
  nlopt::opt loop(algorithm_of(optimizer), chart.size());
  Objective objective(bench, query, start, loop, chart);
  loop.set_max_objective(&Objective::call, &objective);
  loop.set_lower_bounds(-kReachPixels);
  loop.set_upper_bounds(kReachPixels);
  loop.set_initial_step(precision.first_step);
  loop.set_xtol_abs(precision.tolerance);
  // Subplex needs more points than BOBYQA; each of L-BFGS's is a whole batch.
  const int most = precision.most_evaluations;
  loop.set_maxeval(optimizer == Optimizer::subplex ? 3 * most : optimizer == Optimizer::lbfgs ? most / 5 : most);
  std::vector<double> x(chart.size(), 0.0);
  double value = 0;
  try {
    loop.optimize(x, value);
  } catch (const std::runtime_error&) {
    // Round-off, a failed line search or our own stop. The objective holds the best pose, or the fault.
  }
  return objective.best();
}

}  // namespace rayfit
