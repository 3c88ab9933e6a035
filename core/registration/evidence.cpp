#include "core/registration/evidence.h"

#include <cmath>

namespace rayfit {
namespace {

double significance_of(const Score& score) { return score.spread > 0 ? score.value / std::sqrt(score.spread) : 0.0; }

}  // namespace

Evidence measure_match(Matcher& matcher, const Rigid& pose) {
  Evidence evidence;
  Score total;
  for (const std::vector<Score>& view : matcher.scores({.level = Matcher::kJudging}, std::span(&pose, 1))) {
    const Score& score = view[0];
    evidence.views.push_back({share(score), significance_of(score), score.support});
    total = {total.value + score.value, total.support + score.support, total.spread + score.spread};
  }
  evidence.match = share(total);
  evidence.significance = significance_of(total);
  evidence.pixel_mm = matcher.level(Matcher::kJudging).pixel_mm;
  return evidence;
}

Candidate fit_view_alone(const Workbench& bench, int view, int level, const Rigid& pose) {
  Candidates candidates{{pose, 0}};
  for (; level < Matcher::kJudging; ++level)
    climb(bench, {.level = level, .only_view = view}, {4, 0.7, 0.35}, candidates);
  const Query judging{.level = Matcher::kJudging, .only_view = view};
  // The coarser levels may have led it astray.
  if (score_poses(bench.matcher, judging, std::span(&pose, 1))[0].value >
      score_poses(bench.matcher, judging, std::span(&candidates[0].pose, 1))[0].value) {
    candidates[0].pose = pose;
  }
  climb(bench, judging, {2, 0.5, 0.3}, candidates);
  return candidates[0];
}

void measure_pulls(const Workbench& bench, const Rigid& pose, Evidence& evidence) {
  Matcher& matcher = bench.matcher;
  if (matcher.view_count() < 2) return;
  for (int view = 0; view < matcher.view_count(); ++view) {
    const Candidate alone = fit_view_alone(bench, view, Matcher::kCoarsest + 1, pose);
    ViewEvidence& own = evidence.views[view];
    own.pull_mm = shadow_distance(pose, alone.pose, matcher.shape(), std::span(matcher.views()).subspan(view, 1));
    own.pull_gain = alone.value > 0 ? 1 - std::max(0.0, own.match * own.coverage) / alone.value : 0;
  }
}

}  // namespace rayfit
