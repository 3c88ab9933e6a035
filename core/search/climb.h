#pragma once

#include "core/objective/tiled_problem.h"

namespace rayfit {

/// Where a climb stands.
struct Foothold {
  Vector parameters;
  TiledProblem::Detail detail;
};

/// Takes up to `steps` Gauss-Newton steps on a level, within a trust region. Unlike NLopt's loop it takes the curvature
/// afresh at each, which counts when parts of the picture come to match only as others pull them along.
Foothold optimise(TiledProblem& problem, int level, const Vector& start, int steps);

/// The top and its score, if the score is quadratic around a foothold. It costs no evaluation.
std::pair<Vector, double> promised_top(const TiledProblem& problem, const Foothold& here);

/// A climb on the finest level, and then the NLopt loop.
Foothold climb_to_the_top(TiledProblem& problem, const Vector& start);

/// Of the parameters. It is a sandwich estimate, as `pose_covariance` is, with the tiles' scatter pooled.
Matrix covariance_at(const TiledProblem& problem, const Foothold& top);

/// The logarithm of the pictures' likelihood under the problem's present priors, but for a constant, with the score
/// taken as quadratic around `top`.
double log_evidence(const TiledProblem& problem, const Foothold& top);

}  // namespace rayfit
