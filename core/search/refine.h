#pragma once

#include "core/objective/problem.h"
#include "core/search/population.h"

namespace rayfit {

/// In pixels of the level.
struct Precision {
  double first_step = 0;  ///< for the optimizers that use no gradient
  double tolerance = 0;
  int most_evaluations = 0;  ///< of BOBYQA; the others get more or fewer in proportion
};

inline constexpr Precision kRough{.first_step = 1.0, .tolerance = 0.03, .most_evaluations = 150};
inline constexpr Precision kFinal{.first_step = 0.4, .tolerance = 0.02, .most_evaluations = 120};

struct Refinement {
  Placement placement;  ///< the best that was met
  Score score;
  bool has_converged = false;  ///< rather than run out of evaluations
  Vector parameters;
};

/// The NLopt loop, which maximises the score less the priors' penalties. It reports each improvement of a problem in
/// all views to the first object's log. It begins at `start`, or else at 0.
Refinement refine(const Problem& problem, Optimizer optimizer, const Precision& precision,
                  const std::optional<Vector>& start = std::nullopt);

/// The block for an object's pose near `start`.
std::unique_ptr<ParameterBlock> pose_block(const SearchSpace& space, std::size_t object, const Rigid& start,
                                           std::optional<int> only_view = std::nullopt);

/// The same loop for one pose alone.
Refinement refine_pose(const SearchSpace& space, const Query& query, Optimizer optimizer, const Precision& precision,
                       const Rigid& start);

}  // namespace rayfit
