#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/evidence/merit.h"
#include "core/geometry/triangulation.h"
#include "core/objective/pyramid.h"
#include "core/objective/run.h"

namespace rayfit {

/// A pose to evaluate.
struct Probe {
  Rigid pose = Rigid::Identity();
  std::optional<int> only_view;
  std::optional<Window> window;  ///< in place of all that the projection can touch; it needs `only_view`
  Vec3 pivot = Vec3::Zero();     ///< in the volume: derivatives are by a step about it; see `motion_about`
};

/// The score around a pose, to second order in a step.
struct Quadratic {
  Score score;
  Vec6 gradient = Vec6::Zero();
  Mat6 hessian = Mat6::Zero();  ///< minus the second derivatives, as Gauss and Newton estimate them
};

/// Where a scan found the best place for one DRR: the ray on which the anchor then lies.
struct Detection : SightLine {
  double value = 0;
};

/// The sign with which a view's score counts: one whose polarity is a guess counts whatever its sign, and a score that
/// is no number does not count.
float sign_of(const Score& score, const View& view);
void add_score(Score& total, const Score& score, float sign);
/// The score in standard deviations of chance.
double significance_of(const Score& score);

using FloatMotion = Eigen::Matrix<float, kRayMotions, 1>;

/// A device's Hessian, with both of its triangles.
Eigen::Matrix<float, kRayMotions, kRayMotions> hessian_by_motions(const ScoreHessian& found);

/// Evaluates many poses of one object at once, on any level. It throws Interrupted when the run must stop.
class Evaluator {
 public:
  Evaluator(ObjectLog& log, Pyramid pyramid) : log_(log), pyramid_(std::make_shared<Pyramid>(std::move(pyramid))) {}
  /// For another thread. It may use only those of the other's levels that are ready and stay as they are.
  Evaluator(ObjectLog& log, const Evaluator& other) : log_(log), pyramid_(other.pyramid_) {}

  [[nodiscard]] ObjectLog& log() const { return log_; }
  [[nodiscard]] Device& device() const { return log_.run().device(); }
  [[nodiscard]] Pyramid& pyramid() { return *pyramid_; }
  [[nodiscard]] const Pyramid& pyramid() const { return *pyramid_; }
  [[nodiscard]] const Shape& shape() const { return pyramid_->model().shape(); }
  [[nodiscard]] std::span<const View> views(std::optional<int> only_view = std::nullopt) const {
    return only_view ? std::span(pyramid_->views()).subspan(*only_view, 1) : pyramid_->views();
  }
  [[nodiscard]] int view_count() const { return static_cast<int>(views().size()); }
  [[nodiscard]] double pixel_mm(int level) const { return pyramid_->pixel_mm(level); }

  [[nodiscard]] double merit(const Score& score) const {
    return merit_of(score.value, score.support, pyramid().has_parallax());
  }
  /// The level, made if need be.
  const Level& level(int index);

  /// Each pose's scores, summed over the views.
  std::vector<Score> scores(int level, std::span<const Rigid> poses);
  std::vector<Score> scores(int level, std::span<const Probe> probes, Metric metric = Metric::patch_gradient);
  /// Under any metric. One that is not local would reward a shrinking window, so all poses then share one.
  std::vector<Score> scores_alike(int level, std::span<const Rigid> poses, Metric metric);
  /// One pose's score in each view, with its own sign.
  std::vector<Score> scores_by_view(int level, const Rigid& pose);
  /// Under the default metric.
  std::vector<Quadratic> quadratics(int level, std::span<const Probe> probes);

  /// Slides each pose's coarsest DRR over each view: within `reach_mm` of where it is or, with no reach, until `anchor`
  /// (in the volume) has been everywhere in the field. The poses must have it at about one place. Indexed [view][pose].
  std::vector<std::vector<Detection>> scan(std::span<const Rigid> poses, const Vec3& anchor,
                                           std::optional<double> reach_mm);

 private:
  /// Hands the probes to `submit` in batches, and each task's result to `use(probe, view, task's axis, result)`.
  template <class Submit, class Use>
  void evaluate(int level, std::span<const Probe> probes, const Submit& submit, const Use& use);

  ObjectLog& log_;
  std::shared_ptr<Pyramid> pyramid_;
};

}  // namespace rayfit
