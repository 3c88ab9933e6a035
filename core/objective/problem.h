#pragma once

#include "core/objective/evaluator.h"
#include "core/objective/parameters.h"

namespace rayfit {

/// What the default metric's score is worth against a prior, as a log-likelihood. A patch holds about four independent
/// numbers, and a correlation r among n is worth `n r² / 2`.
inline constexpr double kNatsPerScore = 2;
/// The score's curvature over its Gauss-Newton estimate, which takes in the DRR's noise.
inline constexpr double kTrueHessian = 0.5;

/// What a problem's score is made of.
struct Query {
  int level = 0;
  Metric metric = Metric::patch_gradient;
  std::optional<int> only_view;
};

/// The score of some objects in their views, and the priors, as functions of the blocks' parameters.
/// Each view of an evaluation is a batch of its own, so that two of them run on two streams.
class Problem {
 public:
  /// `poses` has a start for each object. The objects share their views.
  Problem(std::vector<Evaluator*> objects, std::vector<Rigid> poses, ParameterBlocks blocks, const Query& query);

  Problem(Problem&&) = default;
  virtual ~Problem() = default;

  enum class Order { value, gradient, hessian };

  /// The derivatives that were asked for. Minus the second ones are always those of the default metric.
  struct Evaluation {
    Score score;
    Vector gradient;
    Matrix hessian;
  };

  [[nodiscard]] int size() const { return static_cast<int>(prior_.mean.size()); }
  [[nodiscard]] const Query& query() const { return query_; }
  [[nodiscard]] Evaluator& first_object() const { return *objects_[0]; }
  /// All blocks' priors together.
  [[nodiscard]] const Prior& prior() const { return prior_; }
  /// Takes up a change in a block's prior.
  void gather_priors();
  struct Penalty {
    double value = 0;
    Vector gradient;
  };
  [[nodiscard]] Penalty penalty(const Vector& parameters) const;
  [[nodiscard]] Placement placement(const Vector& parameters) const { return placement(parameters, true); }

  /// With `Order::hessian`, the metric is the default one whatever the query says.
  [[nodiscard]] virtual Evaluation evaluate(const Vector& parameters, Order order) const;

 protected:
  using RayMotions = Eigen::Matrix<double, kRayMotions, Eigen::Dynamic>;
  struct Term {
    std::size_t object;
    int view;
    std::optional<Window> window;
  };

  [[nodiscard]] Placement placement(const Vector& parameters, bool with_local_blocks) const;
  [[nodiscard]] const Level& level_of(const Term& term) const { return objects_[term.object]->level(query_.level); }
  [[nodiscard]] PlacedGrid grid_of(const Term& term, const Placement& placement) const;
  /// The ray motions of each term for each parameter. `axes` are those of the terms' shots.
  [[nodiscard]] std::vector<RayMotions> ray_motions(const Vector& parameters, std::span<const int> axes) const;
  template <class Submit>
  Evaluation evaluate_with(const Vector& parameters, const Submit& submit) const;

  std::vector<Evaluator*> objects_;
  Placement start_;
  ParameterBlocks blocks_;
  Query query_;
  Prior prior_;
  std::vector<Term> terms_;  ///< by view, then by object
};

}  // namespace rayfit
