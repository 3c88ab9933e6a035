#include "core/registration/climb.h"

#include <algorithm>
#include <cmath>

#include "core/base/parallel.h"

namespace rayfit {
namespace {

using Directions = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, 6, 6>;

/// Orthonormal, and new in each round, so that no ridge stays askew to them.
Directions random_directions(int size, Random& random) {
  std::normal_distribution<double> normal;
  Directions directions(size, size);
  for (int i = 0; i < size; ++i) {
    for (int k = 0; k < size; ++k) directions(k, i) = normal(random);
    for (int j = 0; j < i; ++j) directions.col(i) -= directions.col(i).dot(directions.col(j)) * directions.col(j);
    directions.col(i).normalize();
  }
  return directions;
}

/// A damped Newton step, in units of the probes' distance, from the scores of a centre and its pairs of probes.
Parameters newton_step(std::span<const Score> scores) {
  constexpr double kLongest = 1.8;
  const int size = static_cast<int>(scores.size() / 2);
  Parameters slope(size);
  Parameters bend(size);
  for (int i = 0; i < size; ++i) {
    slope[i] = (scores[2 * i + 1].value - scores[2 * i + 2].value) / 2.0;
    bend[i] = 2.0 * scores[0].value - scores[2 * i + 1].value - scores[2 * i + 2].value;
  }
  return slope.array() / bend.array().max(slope.norm() / kLongest + 1e-12);
}

}  // namespace

Candidates score_poses(Matcher& matcher, const Query& query, std::span<const Rigid> poses) {
  const std::vector<Score> scores = matcher.totals(query, poses);
  Candidates candidates(poses.size());
  for (std::size_t i = 0; i < poses.size(); ++i) candidates[i] = {poses[i], scores[i].value};
  return candidates;
}

void climb(const Workbench& bench, const Query& query, const Schedule& schedule, Candidates& candidates) {
  if (candidates.empty()) return;
  constexpr int kPerTask = 16;
  const int count = static_cast<int>(candidates.size());
  const std::span<const View> all_views = bench.matcher.views();
  const std::span<const View> views = query.only_view ? all_views.subspan(*query.only_view, 1) : all_views;
  std::vector<Chart> charts(count);
  std::vector<Rigid> centres(count);
  parallel_for(count, kPerTask, [&](int i) {
    centres[i] = candidates[i].pose;
    charts[i] = bench.motion.chart(centres[i], views);
    candidates[i].value = -std::numeric_limits<double>::infinity();
  });

  const int size = charts[0].size();
  const std::size_t probes = 2 * size + 1;
  std::vector<Rigid> poses(count * probes);
  for (int round = 0; round < schedule.rounds; ++round) {
    const double progress = round / std::max(1.0, schedule.rounds - 1.0);
    const double step = schedule.first_step * std::pow(schedule.last_step / schedule.first_step, progress);
    const Directions steps = step * bench.matcher.level(query.level).pixel_mm * random_directions(size, bench.random);
    parallel_for(count, kPerTask, [&](int i) {
      Rigid* own = &poses[i * probes];
      own[0] = centres[i];
      for (int k = 0; k < 2 * size; ++k) {
        own[k + 1] = bench.motion.constrain(charts[i].moved(centres[i], (k % 2 == 0 ? 1 : -1) * steps.col(k / 2)));
      }
    });
    const std::vector<Score> scores = bench.matcher.totals(query, poses);
    parallel_for(count, 8 * kPerTask, [&](int i) {
      const auto own = std::span(scores).subspan(i * probes, probes);
      for (std::size_t k = 0; k < probes; ++k) {
        if (own[k].value > candidates[i].value) candidates[i] = {poses[i * probes + k], own[k].value};
      }
      centres[i] = bench.motion.constrain(charts[i].moved(centres[i], steps * newton_step(own)));
    });
  }
  const Candidates last = score_poses(bench.matcher, query, centres);
  for (int i = 0; i < count; ++i) {
    if (last[i].value > candidates[i].value) candidates[i] = last[i];
  }
}

void sort_best_first(Candidates& candidates) {
  std::ranges::stable_sort(candidates, std::greater{}, &Candidate::value);
}

Candidates best_distinct(Candidates candidates, std::size_t count, double apart_mm, const Matcher& matcher) {
  sort_best_first(candidates);
  const Shape& shape = matcher.shape();
  // Poses turned further apart than this are distinct without a look at their shadows.
  const double least_trace = 1 + 2 * std::cos(std::min(kPi, 8 * apart_mm / std::max(shape.lengths[1], 1.0)));
  Candidates kept;
  for (const Candidate& candidate : candidates) {
    if (kept.size() == count) break;
    const auto is_alike = [&](const Candidate& other) {
      return candidate.pose.linear().cwiseProduct(other.pose.linear()).sum() > least_trace &&
             shadow_distance(other.pose, candidate.pose, shape, matcher.views()) < apart_mm;
    };
    if (std::ranges::none_of(kept, is_alike)) kept.push_back(candidate);
  }
  return kept;
}

}  // namespace rayfit
