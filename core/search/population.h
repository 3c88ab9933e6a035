#pragma once

#include <functional>
#include <vector>

#include "core/objective/evaluator.h"
#include "core/search/pose_prior.h"

namespace rayfit {

struct Candidate {
  Rigid pose = Rigid::Identity();
  double value = 0;              ///< see `merit_of`
  std::optional<int> only_view;  ///< then no other view counts for it
};

using Candidates = std::vector<Candidate>;

/// What one object's search works with.
struct SearchSpace {
  Evaluator& evaluator;
  const Motion& motion;
  Random& random;
  const PosePrior* prior = nullptr;  ///< only an implant in one view has one
};

Candidates score_poses(Evaluator& evaluator, int level, std::span<const Rigid> poses);

/// The indices of the `count` highest values, highest first. Of equals, the earlier comes first.
std::vector<std::size_t> highest_first(std::span<const double> values, std::size_t count);
void sort_best_first(Candidates& candidates);

/// The indices of the best `count` candidates whose projections lie `apart_mm` or more from those of better ones.
std::vector<std::size_t> best_distinct(const Candidates& candidates, std::size_t count, double apart_mm,
                                       const Shape& shape, std::span<const View> views);

/// Enough for an optimisation along a ridge to end.
inline constexpr int kStepsToConverge = 12;

/// Candidates that are optimised side by side, all in the same batches, which NLopt's one-point callback cannot do.
/// Each takes Gauss-Newton steps within a trust region of its own.
class Population {
 public:
  Population(const SearchSpace& space, Candidates candidates);

  /// Each is the best pose that it has met on the latest level, in the order in which they were added or kept.
  [[nodiscard]] const Candidates& candidates() const { return candidates_; }
  /// Of the best one.
  [[nodiscard]] const Score& best_score() const;

  void add(const Candidate& candidate);
  void keep(std::span<const std::size_t> indices);
  /// A candidate that has converged takes no more steps.
  void optimise(int level, int steps);

 private:
  /// Lengths are in pixels of the level.
  struct Iterate {
    int level = -1;  ///< on which the rest was measured
    Chart chart;
    Score score;
    Vec6 gradient = Vec6::Zero();
    Mat6 hessian = Mat6::Zero();
    double stiffness = 1;  ///< the Hessian that steps have met, over the estimate
    double radius = 0;
    Vec6 step = Vec6::Zero();  ///< the next one
  };

  void arrive(Iterate& iterate, const Quadratic& found, double pixel_mm) const;
  void evaluate(int level, std::span<const std::size_t> indices);

  SearchSpace space_;
  Candidates candidates_;
  std::vector<Iterate> iterates_;
};

}  // namespace rayfit
