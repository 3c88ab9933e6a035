#include "core/registration/search.h"

#include "core/registration/seeds.h"

namespace rayfit {
namespace {

constexpr int kMiddle = Matcher::kCoarsest + 1;

Candidates narrow_with(const Workbench& bench, const Funnel& funnel, Candidates candidates,
                       const std::function<bool(const Candidate&)>& is_wanted, const std::optional<Rigid>& carried) {
  const auto step = [&](int level, std::size_t count, const Schedule& schedule, bool carry) {
    if (is_wanted) std::erase_if(candidates, std::not_fn(is_wanted));
    candidates = best_distinct(std::move(candidates), count, 0.8 * bench.matcher.level(level).pixel_mm, bench.matcher);
    if (carry && carried) candidates.push_back({*carried, 0});
    climb(bench, {.level = level}, schedule, candidates);
    if (!is_wanted && !candidates.empty()) {
      const Rigid best = std::ranges::max(candidates, {}, &Candidate::value).pose;
      bench.matcher.run().report(level, share(bench.matcher.totals({.level = level}, std::span(&best, 1))[0]), best);
    }
  };
  step(Matcher::kCoarsest, funnel.coarse, {3, 0.8, 0.6}, true);
  step(Matcher::kCoarsest, std::max(funnel.coarse / 3, funnel.middle), {3, 0.6, 0.35}, false);
  step(kMiddle, funnel.middle, {2, 0.7, 0.5}, true);
  const std::optional<Candidate> from_start = carried ? std::optional(candidates.back()) : std::nullopt;
  step(kMiddle, std::max(funnel.middle / 3, funnel.judged), {3, 0.5, 0.35}, false);
  if (from_start) candidates.push_back(*from_start);
  step(Matcher::kJudging, funnel.judged, {3, 0.6, 0.3}, false);
  if (from_start) {
    const Candidates own =
        score_poses(bench.matcher, {.level = Matcher::kJudging}, std::array{*carried, from_start->pose});
    candidates.insert(candidates.end(), own.begin(), own.end());
  }
  if (is_wanted) std::erase_if(candidates, std::not_fn(is_wanted));
  sort_best_first(candidates);
  return candidates;
}

Candidates climb_from(const Workbench& bench, const Rigid& start) {
  Candidates climbed{{start, 0}};
  for (int level = Matcher::kCoarsest; level <= Matcher::kJudging; ++level)
    climb(bench, {.level = level}, {2, 0.6, 0.35}, climbed);
  // The coarser levels may have led it astray.
  climbed.push_back(score_poses(bench.matcher, {.level = Matcher::kJudging}, {&start, 1})[0]);
  sort_best_first(climbed);
  return {climbed[0]};
}

}  // namespace

Candidates narrow(const Workbench& bench, const Funnel& funnel, Candidates seeds,
                  const std::function<bool(const Candidate&)>& is_wanted) {
  return narrow_with(bench, funnel, std::move(seeds), is_wanted, std::nullopt);
}

bool is_affordable(const Matcher& matcher, Reach reach) {
  constexpr double kPatchesOnCpu = 4e10;
  if (reach < Reach::everywhere || matcher.run().device().name() != "cpu") return true;
  return reach == Reach::everywhere && patches_to_scan_everywhere(matcher) < kPatchesOnCpu;
}

Candidates search(const Workbench& bench, Reach reach, const std::optional<Rigid>& start) {
  const std::array stages{"near search", "near search",   "wide search",
                          "wide search", "global search", "thorough search"};
  const Matcher& usual = bench.matcher;
  const Run::Stage stage(usual.run(), stages[static_cast<int>(reach)]);
  if (reach == Reach::start) return climb_from(bench, start.value());
  if (reach == Reach::near) {
    const std::vector<Rigid> poses = turned_poses(bench, start.value(), radians(14), radians(8));
    return narrow_with(bench, {12, 4, 1}, seeds_near(bench, poses, 20), {}, start);
  }
  // Faint bone in a thick body stands out from chance only with more pixels, which cost ten times as much.
  std::optional<Matcher> finer;
  if (reach == Reach::wide_faint || reach == Reach::thorough)
    finer.emplace(usual.run(), usual.model(), usual.views(),
                  reach == Reach::thorough ? expected_place(usual.views()) : usual.place(), usual.others(),
                  TargetUse::scanning_faint);
  const Workbench used{finer ? *finer : bench.matcher, bench.motion, bench.random};
  if (reach == Reach::everywhere) return narrow_with(used, {600, 100, 4}, seeds_everywhere(used), {}, start);
  if (reach == Reach::thorough) {
    Candidates found = narrow_with(used, {3000, 1000, 6}, seeds_everywhere(used), {}, start);
    // The usual levels may have been resized since, and only scores from one level compare.
    for (Candidate& candidate : found)
      candidate = score_poses(bench.matcher, {.level = Matcher::kJudging}, {&candidate.pose, 1})[0];
    sort_best_first(found);
    return found;
  }
  const std::vector<Rigid> poses =
      turned_poses(used, start.value(), radians(finer ? 35 : 50), 0.8 * scan_spacing(used.matcher));
  return narrow_with(used, finer ? Funnel{200, 80, 4} : Funnel{120, 30, 3}, seeds_near(used, poses, 80), {}, start);
}

}  // namespace rayfit
