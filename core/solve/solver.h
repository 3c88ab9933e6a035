#pragma once

#include "core/evidence/evidence.h"
#include "core/objective/image_term.h"

// Every fit goes through here. It maximises the images' score, in nats, less the priors' penalties.

namespace rayfit {

/// Of the NLopt loop, in pixels of the level.
struct Precision {
  double first_step = 0;  ///< for the optimizers that use no gradient
  double tolerance = 0;
  int most_evaluations = 0;  ///< of BOBYQA; the others get more or fewer in proportion
};
inline constexpr Precision kRough{.first_step = 1.0, .tolerance = 0.03, .most_evaluations = 150};
inline constexpr Precision kFinal{.first_step = 0.4, .tolerance = 0.02, .most_evaluations = 120};

struct SolverOptions {
  int first_level = kJudging;
  int last_level = kJudging;
  /// Levenberg-Marquardt steps on each level. Unlike NLopt they take the Hessian afresh at each, which counts when
  /// parts of the image come to match only as others draw them along.
  int steps = 0;
  std::optional<Precision> precision;  ///< then NLopt finishes, on the last level
  Optimizer optimizer = Optimizer::automatic;
};
/// For a state of many parameters that has been solved on the judging level.
inline constexpr SolverOptions kPolish{kFinest, kFinest, 6, Precision{.tolerance = 0.1, .most_evaluations = 24}};

struct Summary {
  State state;  ///< the best that was met
  Evaluation images;
  Penalty penalty;
  Stop stop = Stop::out_of_steps;

  [[nodiscard]] double nats() const { return kNatsPerScore * images.score.value - penalty.value; }
  [[nodiscard]] Rigid pose(std::size_t object = 0) const { return state.placement().world_from_volume[object]; }
};

/// With no steps and no precision, it only evaluates. NLopt reports each improvement to the first object's log.
Summary solve(ImageTerm& images, State state, const SolverOptions& options);

/// For a state that its priors alone fix, as markers do. Its penalty's Hessian is then the parameters' precision.
Summary solve_priors(State state);

/// Of a solution's parameters, by the sandwich estimate, on the level that `images` are set to.
Matrix covariance_of(const ImageTerm& images, const Summary& solution);

// These take the score as quadratic around a solution, and cost no evaluation.

/// The Gauss-Newton step, and by how much it would raise the score.
std::pair<Vector, double> predicted_step(const Summary& solution);
/// The logarithm of the images' likelihood under the state's priors, but for a constant.
double log_evidence(const ImageTerm& images, const State& state, const Evaluation& found);

/// Runs `work(its own evaluator, i)` for each i below `count`, side by side. None may go beyond the judging level,
/// unless the finest is ready.
std::vector<Summary> solve_each(Evaluator& evaluator, int count, const std::function<Summary(Evaluator&, int)>& work);

}  // namespace rayfit
