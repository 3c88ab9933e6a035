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
  Run& run = bench.matcher.run();
  const double spacing = scan_spacing(bench.matcher);
  if (reach == Reach::thorough) {
    const Run::Stage stage(run, "thorough search");
    // Faint bone in a thick body stands out from chance only with more pixels. It costs ten times as much.
    const Matcher& usual = bench.matcher;
    Matcher finer(run, usual.model(), usual.views(), usual.place(), usual.others(), 0.75);
    const Workbench finer_bench{finer, bench.motion, bench.random};
    return narrow_with(finer_bench, {3000, 1000, 6}, seeds_everywhere(finer_bench), {}, start);
  }
  if (reach == Reach::everywhere || !start) {
    const Run::Stage stage(run, "global search");

    return narrow_with(bench, {600, 100, 4}, seeds_everywhere(bench), {}, start);
  }
  if (reach == Reach::wide) {
    const Run::Stage stage(run, "wide search");
    const std::vector<Rigid> poses = turned_poses(bench, *start, radians(50), 0.8 * spacing);
    return narrow_with(bench, {120, 30, 3}, seeds_near(bench, poses, 80), {}, start);
  }
  const Run::Stage stage(run, "near search");
  if (reach == Reach::start) return narrow_with(bench, {1, 1, 1}, {}, {}, start);
  const std::vector<Rigid> poses = turned_poses(bench, *start, radians(14), radians(8));
  return narrow_with(bench, {12, 4, 1}, seeds_near(bench, poses, 20), {}, start);
}

}  // namespace rayfit
