#include "core/registration/uncertainty.h"

#include <Eigen/Eigenvalues>
#include <cmath>

namespace rayfit {
namespace {

using Eigen::MatrixXd;

constexpr int kLevel = Matcher::kJudging;
constexpr double kStepPixels = 0.35;

/// Minus the second derivatives of the score, in steps.
MatrixXd curvature(const Workbench& bench, const Query& query, const Chart& chart, const Rigid& pose, double step) {
  const int size = chart.size();
  std::vector<Rigid> poses{pose};
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j <= i; ++j) {
      Parameters along = step * Parameters::Unit(size, i);
      along[j] = step;
      poses.push_back(chart.moved(pose, along));
      poses.push_back(chart.moved(pose, -along));
    }
  }
  const std::vector<Score> scores = bench.matcher.totals(query, poses);
  const auto drop = [&](int i, int j) {
    const int first = 1 + i * (i + 1) + 2 * j;
    return 2.0 * scores[0].value - scores[first].value - scores[first + 1].value;
  };
  MatrixXd result(size, size);
  for (int i = 0; i < size; ++i) {
    result(i, i) = drop(i, i);
    for (int j = 0; j < i; ++j) result(i, j) = result(j, i) = (drop(i, j) - drop(i, i) - drop(j, j)) / 2;
  }
  return result;
}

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

/// The sum over one view's blocks of each slope times its transpose, in steps.
MatrixXd slope_scatter(Matcher& matcher, int view, const Chart& chart, const Rigid& pose, double step) {
  const int size = chart.size();
  std::vector<Rigid> poses;
  for (int i = 0; i < 2 * size; ++i) {
    poses.push_back(chart.moved(pose, (i % 2 == 0 ? step : -step) * Parameters::Unit(size, i / 2)));
  }
  const std::vector<Score> scores =
      matcher.scores_within(kLevel, view, blocks_of(matcher.window(kLevel, view, pose)), poses);
  MatrixXd scatter = MatrixXd::Zero(size, size);
  for (std::size_t first = 0; first < scores.size(); first += poses.size()) {
    Eigen::VectorXd slope(size);
    for (std::size_t i = 0; i < poses.size(); i += 2) {
      slope[static_cast<int>(i / 2)] = (scores[first + i].value - scores[first + i + 1].value) / 2.0;
    }
    scatter += slope * slope.transpose();
  }
  return scatter;
}

double largest_deviation(const Mat3& covariance) {
  return std::sqrt(std::max(0.0, Eigen::SelfAdjointEigenSolver<Mat3>(covariance).eigenvalues().maxCoeff()));
}

}  // namespace

Mat6 pose_covariance(const Workbench& bench, const Rigid& pose, const Vec3& centre, std::optional<int> only_view) {
  // What all blocks get wrong alike, such as unequal blur, leaves no scatter. In steps.
  constexpr double kSharedError = 0.06;
  Matcher& matcher = bench.matcher;
  const std::span<const View> views = matcher.views();
  const Chart chart = bench.motion.chart(pose, only_view ? views.subspan(*only_view, 1) : views);
  const double step = kStepPixels * matcher.ready(kLevel).pixel_mm;

  MatrixXd scatter = MatrixXd::Zero(chart.size(), chart.size());
  for (int view = 0; view < matcher.view_count(); ++view) {
    if (only_view.value_or(view) == view) scatter += slope_scatter(matcher, view, chart, pose, step);
  }
  const Eigen::SelfAdjointEigenSolver<MatrixXd> bends(
      curvature(bench, {.level = kLevel, .only_view = only_view}, chart, pose, step));
  // A direction that is flat, or curves the wrong way, gets a wide interval rather than none.
  const double flattest = std::max(1e-9, 2e-3 * bends.eigenvalues().maxCoeff());
  const Eigen::VectorXd slack = bends.eigenvalues().cwiseMax(flattest).cwiseInverse();
  const MatrixXd inverse = bends.eigenvectors() * slack.asDiagonal() * bends.eigenvectors().transpose();
  const double typical_bend = std::max(flattest, bends.eigenvalues().mean());
  const MatrixXd in_steps = inverse * scatter * inverse + kSharedError * kSharedError * typical_bend * inverse;

  Basis basis = step * chart.basis;
  for (int i = 0; i < chart.size(); ++i) {
    basis.col(i).head<3>() += Vec3(basis.col(i).tail<3>()).cross(centre - pose * chart.pivot);
  }
  return basis * in_steps * basis.transpose();
}

Uncertainty intervals_of(const Mat6& covariance, const Vec3& centre, const Camera& first_camera) {
  constexpr double kDeviations = 2.0;  // 95%, by Student's t for the few dozen blocks
  const Vec6 half_widths = kDeviations * covariance.diagonal().cwiseMax(0).cwiseSqrt();
  const Mat3 shifts = covariance.topLeftCorner<3, 3>();
  const Vec3 ray = (centre - first_camera.source()).normalized();
  const Mat3 across = Mat3::Identity() - ray * ray.transpose();
  return {.centre = centre,
          .shift_mm = half_widths.head<3>(),
          .rotation_degrees = degrees(1) * half_widths.tail<3>(),
          .depth_mm = kDeviations * std::sqrt(std::max(0.0, ray.dot(shifts * ray))),
          .across_mm = kDeviations * largest_deviation(across * shifts * across),
          .worst_degrees = degrees(kDeviations * largest_deviation(covariance.bottomRightCorner<3, 3>()))};
}

}  // namespace rayfit
