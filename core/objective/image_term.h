#pragma once

#include "core/objective/evaluator.h"
#include "core/state/linearisation.h"

namespace rayfit {

/// What the default metric's score is worth against a prior, as a log-likelihood. A patch holds about four independent
/// numbers, and a correlation r among n is worth `n r² / 2`.
inline constexpr double kNatsPerScore = 2;
/// The score's Hessian over its Gauss-Newton estimate, which takes in the DRR's noise.
inline constexpr double kTrueHessian = 0.5;

/// The score of a state, with the derivatives that were asked for.
struct Evaluation {
  Score score;
  std::vector<Score> by_view;
  Vector gradient;
  Matrix hessian;            ///< of minus the default metric, as Gauss and Newton estimate it
  double shift_hessian = 0;  ///< the same for a translation of all projections by 1 mm
  double shift_scatter = 0;  ///< the tiles' squared gradients for that translation, added up
};

/// What the images say of the parameters, in nats.
struct Information {
  Matrix hessian;  ///< how firmly they fix them
  Matrix scatter;  ///< the covariance of the gradient that noise and mismatch make
};

/// The similarity of some objects to the X-rays that they share, as a function of a state.
/// Each view of an evaluation is a batch of its own, so that two of them run on two streams.
class ImageTerm {
 public:
  enum class Order { value, gradient, hessian };

  ImageTerm(std::vector<Evaluator*> objects, Metric metric) : objects_(std::move(objects)), metric_(metric) {}
  ImageTerm(const ImageTerm&) = delete;
  ImageTerm& operator=(const ImageTerm&) = delete;
  virtual ~ImageTerm() = default;

  [[nodiscard]] Evaluator& first_object() const { return *objects_[0]; }
  [[nodiscard]] Metric metric() const { return metric_; }
  [[nodiscard]] int level() const { return level_; }
  [[nodiscard]] double pixel_mm() const { return first_object().pixel_mm(level_); }

  /// It must come before the first evaluation, and suits states near this one.
  virtual void set_level(int level, const State& state) = 0;
  /// With `Order::hessian`, the metric is the default one.
  [[nodiscard]] virtual Evaluation evaluate(const State& state, Order order) const = 0;
  /// At an optimum, where the evaluation was `found`.
  [[nodiscard]] virtual Information information(const State& state, const Evaluation& found) const = 0;

 protected:
  /// Part of one view of one object.
  struct Region {
    std::size_t object = 0;
    int view = 0;
    std::optional<Window> window;  ///< none: all that the projection can touch
  };

  /// By view, then by object.
  [[nodiscard]] std::vector<Region> whole_regions() const {
    std::vector<Region> regions;
    for (int view = 0; view < first_object().view_count(); ++view) {
      for (std::size_t object = 0; object < objects_.size(); ++object) regions.push_back({object, view});
    }
    return regions;
  }
  [[nodiscard]] const Level& level_of(const Region& region) const { return objects_[region.object]->level(level_); }
  [[nodiscard]] static Affine seen_pose(const Region& region, const Placement& placement) {
    return placement.world_from_camera_world[region.view].inverse() * placement.world_from_volume[region.object];
  }

  std::vector<Evaluator*> objects_;
  Metric metric_;
  int level_ = kCoarsest;
};

}  // namespace rayfit
