#include "core/search/population.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/base/parallel.h"
#include "core/geometry/algebra.h"

namespace rayfit {
namespace {

// In pixels of the level.
constexpr double kFirstRadius = 1.0;
constexpr double kLargestRadius = 1.5;
constexpr double kSmallestStep = 0.04;

constexpr double kFirstStiffness = 0.6;
constexpr double kDamping = 0.01;
constexpr int kIteratesPerThread = 48;

/// The Levenberg-Marquardt step that is no longer than `radius`.
Vec6 bounded_step(const Vec6& gradient, const Mat6& hessian, double radius) {
  constexpr int kTries = 3;
  double damping = kDamping * hessian.trace() / 6 + 1e-3 * gradient.norm() / radius + 1e-12;
  Vec6 step = Vec6::Zero();
  for (int attempt = 0; attempt < kTries && (attempt == 0 || step.norm() > 1.2 * radius); ++attempt) {
    step = solve_positive(hessian + damping * Mat6::Identity(), gradient);
    damping += gradient.dot(step) / std::max(step.squaredNorm(), 1e-18) * (step.norm() / radius - 1);
  }
  if (!step.allFinite()) return Vec6::Zero();
  return step.norm() > radius ? Vec6(step * radius / step.norm()) : step;
}

}  // namespace

Candidates score_poses(Evaluator& evaluator, int level, std::span<const Rigid> poses) {
  const std::vector<Score> scores = evaluator.scores(level, poses);
  Candidates candidates(poses.size());
  for (std::size_t i = 0; i < poses.size(); ++i) candidates[i] = {poses[i], evaluator.merit(scores[i])};
  return candidates;
}

std::vector<std::size_t> highest_first(std::span<const double> values, std::size_t count) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  const auto is_higher = [&](std::size_t a, std::size_t b) {
    return values[a] != values[b] ? values[a] > values[b] : a < b;
  };
  if (count < order.size()) {
    std::ranges::nth_element(order, order.begin() + static_cast<std::ptrdiff_t>(count), is_higher);
    order.resize(count);
  }
  std::ranges::sort(order, is_higher);
  return order;
}

void sort_best_first(Candidates& candidates) {
  std::ranges::stable_sort(candidates, std::greater{}, &Candidate::value);
}

std::vector<std::size_t> best_distinct(const Candidates& candidates, std::size_t count, double apart_mm,
                                       const Shape& shape, std::span<const View> views) {
  // Poses turned further apart than this are distinct without a look at their projections.
  const double least_trace = 1 + 2 * std::cos(std::min(kPi, 8 * apart_mm / std::max(shape.lengths[1], 1.0)));
  // So are those whose centroids lie in cells of the first view that do not touch.
  const Camera& camera = views[0].camera;
  const Vec3 somewhere = candidates.empty() ? Vec3::Zero() : Vec3(candidates[0].pose * shape.centroid);
  const Vec2 cell_pixels = apart_mm * static_cast<double>(views.size()) *
                           camera.pixel_size(std::max(camera.depth(somewhere), 10.0)).cwiseInverse();
  std::map<std::pair<int, int>, std::vector<std::size_t>> cells;

  std::vector<double> values(candidates.size());
  std::ranges::transform(candidates, values.begin(), &Candidate::value);
  std::vector<std::size_t> kept;
  for (const std::size_t index : highest_first(values, values.size())) {
    if (kept.size() == count) break;
    const Rigid& pose = candidates[index].pose;
    const Vec3 centroid = pose * shape.centroid;
    const Eigen::Vector2i cell = (camera.sees(centroid, 10) ? camera.project(centroid) : camera.middle())
                                     .cwiseQuotient(cell_pixels)
                                     .array()
                                     .floor()
                                     .cast<int>();
    const auto is_alike = [&](std::size_t other) {
      return pose.linear().cwiseProduct(candidates[other].pose.linear()).sum() > least_trace &&
             projection_distance(candidates[other].pose, pose, shape, views) < apart_mm;
    };
    bool is_new = true;
    for (int x = cell.x() - 1; x <= cell.x() + 1 && is_new; ++x) {
      const auto end = cells.upper_bound({x, cell.y() + 1});
      for (auto near = cells.lower_bound({x, cell.y() - 1}); near != end && is_new; ++near)
        is_new = std::ranges::none_of(near->second, is_alike);
    }
    if (!is_new) continue;
    kept.push_back(index);
    cells[{cell.x(), cell.y()}].push_back(index);
  }
  return kept;
}

Population::Population(const SearchSpace& space, Candidates candidates)
    : space_(space), candidates_(std::move(candidates)), iterates_(candidates_.size()) {}

const Score& Population::best_score() const {
  return iterates_[std::ranges::max_element(candidates_, {}, &Candidate::value) - candidates_.begin()].score;
}

void Population::add(const Candidate& candidate) {
  candidates_.push_back(candidate);
  iterates_.emplace_back();
}

void Population::keep(std::span<const std::size_t> indices) {
  Candidates candidates;
  std::vector<Iterate> iterates;
  candidates.reserve(indices.size());
  iterates.reserve(indices.size());
  for (const std::size_t index : indices) {
    candidates.push_back(candidates_[index]);
    iterates.push_back(iterates_[index]);
  }
  candidates_ = std::move(candidates);
  iterates_ = std::move(iterates);
}

void Population::arrive(Iterate& iterate, const Quadratic& found, double pixel_mm) const {
  const Mat6 basis = pixel_mm * iterate.chart.basis;
  const Vec6 gradient = basis.transpose() * found.gradient;
  const double length = iterate.step.norm();
  if (length > 0) {
    const double expected = iterate.step.dot(iterate.hessian * iterate.step);
    const double met = iterate.step.dot(iterate.gradient - gradient);
    iterate.stiffness = std::clamp(met / std::max(expected, 1e-12), iterate.stiffness / 2, 2 * iterate.stiffness);
    iterate.stiffness = std::clamp(iterate.stiffness, 0.1, 2.0);
  }
  if (length == 0 || found.score.value > iterate.score.value) {
    iterate.score = found.score;
    iterate.gradient = gradient;
    iterate.hessian = basis.transpose() * found.hessian * basis;
    iterate.radius = std::min(kLargestRadius, std::max(iterate.radius, 1.5 * length));
  } else {
    iterate.radius = 0.4 * length;
  }
  iterate.step = bounded_step(iterate.gradient, iterate.stiffness * iterate.hessian, iterate.radius);
}

void Population::evaluate(int level, std::span<const std::size_t> indices) {
  const double pixel_mm = space_.evaluator.pixel_mm(level);
  const int count = static_cast<int>(indices.size());
  std::vector<Probe> probes(count);
  parallel_for(count, kIteratesPerThread, [&](int i) {
    const Candidate& candidate = candidates_[indices[i]];
    Iterate& iterate = iterates_[indices[i]];
    if (iterate.level != level) {
      iterate = {.level = level,
                 .chart = space_.motion.chart(candidate.pose, space_.evaluator.views(candidate.only_view)),
                 .stiffness = kFirstStiffness,
                 .radius = kFirstRadius};
    }
    const Rigid moved = iterate.step.isZero(0)
                            ? candidate.pose
                            : space_.motion.constrain(iterate.chart.moved(candidate.pose, pixel_mm * iterate.step));
    probes[i] = {.pose = moved, .only_view = candidate.only_view, .pivot = iterate.chart.pivot};
  });
  const std::vector<Quadratic> found = space_.evaluator.quadratics(level, probes);
  parallel_for(count, kIteratesPerThread, [&](int i) {
    Candidate& candidate = candidates_[indices[i]];
    Iterate& iterate = iterates_[indices[i]];
    if (iterate.step.isZero(0) || found[i].score.value > iterate.score.value)
      candidate = {probes[i].pose, space_.evaluator.merit(found[i].score), candidate.only_view};
    arrive(iterate, found[i], pixel_mm);
  });
}

void Population::optimise(int level, int steps) {
  const bool has_newcomers = std::ranges::any_of(iterates_, [&](const Iterate& one) { return one.level != level; });
  for (int round = has_newcomers ? 0 : 1; round <= steps; ++round) {
    std::vector<std::size_t> active;
    for (std::size_t i = 0; i < iterates_.size(); ++i) {
      if (iterates_[i].level != level || iterates_[i].step.norm() > kSmallestStep) active.push_back(i);
    }
    if (active.empty()) return;
    evaluate(level, active);
  }
}

}  // namespace rayfit
