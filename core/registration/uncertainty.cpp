#include "core/registration/uncertainty.h"

#include <cmath>

#include "core/geometry/algebra.h"

namespace rayfit {
namespace {

/// Parameters in pixels of the judging level, for the poses near one.
struct Surroundings {
  Rigid pose;
  Chart chart;
  std::optional<int> only_view;

  [[nodiscard]] Vector slope(const Quadratic& found) const {
    return Vec6(chart.basis.transpose() * found.gradient).head(chart.size);
  }
};

std::vector<Window> blocks_of(const Window& window) {
  constexpr int kBlocksAcross = 5;
  const int columns = patches_across(window.width);
  const int rows = patches_across(window.height);
  std::vector<Window> blocks;
  for (int j = 0; j < kBlocksAcross; ++j) {
    for (int i = 0; i < kBlocksAcross; ++i) {
      const int left = i * columns / kBlocksAcross;
      const int top = j * rows / kBlocksAcross;
      const int across = (i + 1) * columns / kBlocksAcross - left;
      const int down = (j + 1) * rows / kBlocksAcross - top;
      if (across == 0 || down == 0) continue;
      blocks.push_back(
          {window.left + kPatch * left, window.top + kPatch * top, pixels_across(across), pixels_across(down)});
    }
  }
  return blocks;
}

struct BlockSums {
  Matrix scatter;  ///< of each block's slope times its transpose
  Matrix hessian;  ///< as Gauss and Newton estimate it
};

BlockSums sum_over_blocks(Evaluator& evaluator, const Surroundings& around) {
  std::vector<Probe> probes;
  for (int view = 0; view < evaluator.view_count(); ++view) {
    if (around.only_view.value_or(view) != view) continue;
    for (const Window& block : blocks_of(evaluator.level(kJudging).window(view, around.pose)))
      probes.push_back({around.pose, view, block, around.chart.pivot});
  }
  const Mat6& basis = around.chart.basis;
  Mat6 scatter = Mat6::Zero();
  Mat6 hessian = Mat6::Zero();
  for (const Quadratic& found : evaluator.quadratics(kJudging, probes)) {
    scatter += found.gradient * found.gradient.transpose();
    hessian += found.hessian;
  }
  const auto in_chart = [&](const Mat6& by_steps) {
    return Matrix(Mat6(basis.transpose() * by_steps * basis).topLeftCorner(around.chart.size, around.chart.size));
  };
  return {in_chart(scatter), in_chart(hessian)};
}

/// Minus the score's second derivatives, from its gradients on both sides of the pose. The estimate only sets the
/// directions and how far to go, as it takes a CT's noise for something that holds the pose.
Matrix observed_curvature(Evaluator& evaluator, const Surroundings& around, const Matrix& estimate,
                          double step_pixels) {
  constexpr double kLongestStretch = 3;  // a weak direction needs a longer step to rise above the score's ripple
  const int size = around.chart.size;
  const Eigensystem axes = eigensystem_of(estimate);
  const double typical = std::max(axes.values.mean(), 1e-12);
  const Vector lengths = step_pixels * (typical / axes.values.array().max(1e-12)).sqrt().max(1).min(kLongestStretch);
  std::vector<Probe> probes;
  for (int i = 0; i < 2 * size; ++i) {
    Vec6 step = Vec6::Zero();
    step.head(size) = (i % 2 == 0 ? 1 : -1) * lengths[i / 2] * axes.vectors.col(i / 2);
    probes.push_back(
        {.pose = around.chart.moved(around.pose, step), .only_view = around.only_view, .pivot = around.chart.pivot});
  }
  const std::vector<Quadratic> found = evaluator.quadratics(kJudging, probes);
  Matrix falls(size, size);
  for (int i = 0; i < size; ++i) {
    const Vector fall = around.slope(found[2 * i + 1]) - around.slope(found[2 * i]);
    falls.col(i) = axes.vectors.transpose().lazyProduct(fall) / 2;
  }
  // Each mixed derivative is measured twice, and the longer step counts for more.
  Matrix on_axes(size, size);
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < size; ++j) {
      on_axes(i, j) =
          (falls(i, j) * lengths[j] + falls(j, i) * lengths[i]) / (lengths[i] * lengths[i] + lengths[j] * lengths[j]);
    }
  }
  return congruent(axes.vectors, on_axes);
}

double largest_deviation(const Mat3& covariance) {
  return std::sqrt(std::max(0.0, eigensystem_of(covariance).values.maxCoeff()));
}

}  // namespace

Mat6 pose_covariance(const SearchSpace& space, const Rigid& pose, const Vec3& centre, std::optional<int> only_view) {
  // What all blocks get wrong alike, such as unequal blur, leaves no scatter.
  constexpr double kSharedErrorPixels = 0.021;
  Evaluator& evaluator = space.evaluator;
  Surroundings around{pose, space.motion.chart(pose, evaluator.views(only_view)), only_view};
  around.chart.basis *= evaluator.pixel_mm(kJudging);

  const BlockSums blocks = sum_over_blocks(evaluator, around);
  // A noisy picture ripples, and shows its hill only to longer steps.
  const double step_pixels = evaluator.pyramid().mutes_clutter() ? 0.5 : 0.25;
  const Eigensystem is_deformable = eigensystem_of(observed_curvature(evaluator, around, blocks.hessian, step_pixels));
  // A direction that is flat, or curves the wrong way, gets a wide interval rather than none.
  const double flattest = std::max(1e-9, 2e-3 * is_deformable.values.maxCoeff());
  const Matrix inverse = is_deformable.with_values(is_deformable.values.cwiseMax(flattest).cwiseInverse());
  const double typical_bend = std::max(flattest, is_deformable.values.mean());
  const Matrix in_pixels =
      congruent(inverse, blocks.scatter) + kSharedErrorPixels * kSharedErrorPixels * typical_bend * inverse;

  Mat6 basis = around.chart.basis;
  for (int i = 0; i < 6; ++i)
    basis.col(i).head<3>() += Vec3(basis.col(i).tail<3>()).cross(centre - pose * around.chart.pivot);
  return congruent(basis.leftCols(around.chart.size), in_pixels);
}

double lead_over(const SearchSpace& space, const Rigid& pose, const Rigid& other) {
  Population pair(space, {{pose}, {other}});
  pair.optimise(kFinest, kStepsToConverge);
  std::vector<Probe> probes;
  for (int view = 0; view < space.evaluator.view_count(); ++view) {
    for (const Window& block : blocks_of(space.evaluator.level(kFinest).window(view, pose))) {
      for (const Candidate& top : pair.candidates()) probes.push_back({top.pose, view, block});
    }
  }
  const std::vector<Score> scores = space.evaluator.scores(kFinest, probes);
  double lead = 0;
  double squares = 1e-12;
  for (std::size_t i = 0; i < scores.size(); i += 2) {
    const double difference = scores[i].value - scores[i + 1].value;
    lead += difference;
    squares += difference * difference;
  }
  return lead / std::sqrt(squares * views_per_direction(space.evaluator.views()));
}

Mat3 magnification_covariance(const Evaluator& evaluator, const Vec3& centre) {
  constexpr double kEdgeErrorPixels = 0.1;
  const double half_width_mm = std::max(evaluator.shape().lengths[1] / 2, 1e-6);
  const Vec3 deviation =
      kEdgeErrorPixels * evaluator.pixel_mm(kJudging) / half_width_mm * (centre - evaluator.views()[0].camera.source());
  return deviation * deviation.transpose();
}

Uncertainty intervals_of(const Mat6& covariance, const Vec3& centre, const Camera& first_camera) {
  constexpr double kDeviations = Uncertainty::kDeviations;
  const Vec6 half_widths = kDeviations * covariance.diagonal().cwiseMax(0).cwiseSqrt();
  const Mat3 shifts = covariance.topLeftCorner<3, 3>();
  const Vec3 ray = (centre - first_camera.source()).normalized();
  const Mat3 across = Mat3::Identity() - ray * ray.transpose();
  return {
      .centre = centre,
      .shift_mm = half_widths.head<3>(),
      .rotation_degrees = (degrees(1) * half_widths.tail<3>()).cwiseMin(180),
      .depth_mm = kDeviations * std::sqrt(std::max(0.0, ray.dot(shifts * ray))),
      .across_mm = kDeviations * largest_deviation(across * shifts * across),
      .worst_degrees = std::min(180.0, degrees(kDeviations * largest_deviation(covariance.bottomRightCorner<3, 3>()))),
      .steps = kDeviations * kDeviations * covariance};
}

}  // namespace rayfit
