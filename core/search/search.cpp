#include "core/search/search.h"

#include "core/search/match.h"
#include "core/search/seeds.h"

namespace rayfit {
namespace {

using Filter = std::function<bool(const Candidate&)>;

std::size_t kept_in(const Round& round, const Survivors& survivors) {
  const std::array counts{survivors.coarsest, survivors.middle, survivors.judging};
  return round.keeps_a_third ? std::max(counts[round.level] / 3, counts[round.level + 1]) : counts[round.level];
}

std::vector<std::size_t> survivors_among(Candidates candidates, const Round& round, const Survivors& survivors,
                                         const Evaluator& evaluator, const Filter& is_wanted) {
  constexpr double kApartPixels = 0.8;
  constexpr double kUnwanted = -std::numeric_limits<double>::infinity();
  for (Candidate& candidate : candidates) {
    if (is_wanted && !is_wanted(candidate)) candidate.value = kUnwanted;
  }
  std::vector<std::size_t> kept =
      best_distinct(candidates, kept_in(round, survivors), kApartPixels * evaluator.pixel_mm(round.level),
                    evaluator.shape(), evaluator.views());
  std::erase_if(kept, [&](std::size_t index) { return candidates[index].value == kUnwanted; });
  return kept;
}

/// `narrow`, for a search that reports its progress and may carry an initial pose, or for a probe that does neither.
Candidates run_rounds(const SearchSpace& space, const Survivors& survivors, const Candidates& seeds,
                      const Filter& is_wanted, const std::optional<Rigid>& initial_pose, bool reports) {
  Evaluator& evaluator = space.evaluator;
  Candidates first;
  for (const std::size_t index : survivors_among(seeds, kRounds[0], survivors, evaluator, is_wanted))
    first.push_back(seeds[index]);
  Population population(space, std::move(first));
  std::vector<Rigid> from_initial_pose;
  for (const Round& round : kRounds) {
    if (&round != kRounds.data())
      population.keep(survivors_among(population.candidates(), round, survivors, evaluator, is_wanted));
    // The initial pose joins on each coarse level, as the coarser one may have led it astray.
    const bool initial_pose_joins = initial_pose && !round.keeps_a_third && round.level < kJudging;
    if (initial_pose_joins) population.add({*initial_pose});
    population.optimise(round.level, round.steps);
    if (population.candidates().empty()) break;

    if (initial_pose_joins) from_initial_pose = {*initial_pose, population.candidates().back().pose};
    if (reports) {
      evaluator.log().report(round.level, share(population.best_score()),
                             std::ranges::max(population.candidates(), {}, &Candidate::value).pose);
    }
  }
  Candidates found = population.candidates();
  std::ranges::copy(score_poses(evaluator, kJudging, from_initial_pose), std::back_inserter(found));
  if (is_wanted) std::erase_if(found, std::not_fn(is_wanted));
  sort_best_first(found);
  return found;
}

Candidates search_in(const SearchSpace& space, const SearchStage& stage, const std::optional<Rigid>& initial_pose) {
  const Survivors survivors = where_views_cross(space.evaluator.views())
                                  ? stage.survivors_with_depth.value_or(stage.survivors)
                                  : stage.survivors;
  const std::size_t wanted = survivors.coarsest;
  const Candidates seeds = stage.capture_range
                               ? seeds_near(space, turned_poses(space, initial_pose.value(), *stage.capture_range),
                                            stage.capture_range->shift_mm, wanted)
                               : seeds_everywhere(space, wanted, stage);
  return run_rounds(space, survivors, seeds, {}, initial_pose, true);
}

Pyramid faint_pyramid(const Pyramid& usual, const SearchStage& stage) {
  return usual.for_faint_bone(stage.capture_range ? usual.place() : expected_place(usual.views()),
                              !stage.leaves_out_soft_tissue);
}

Candidates search_on_levels(const SearchSpace& space, const SearchStage& stage,
                            const std::optional<Rigid>& initial_pose) {
  Evaluator& usual = space.evaluator;
  if (!stage.seeks_faint_bone) return search_in(space, stage, initial_pose);
  Evaluator finer(usual.log(), faint_pyramid(usual.pyramid(), stage));
  std::vector<Rigid> poses;
  for (const Candidate& found : search_in({finer, space.motion, space.random}, stage, initial_pose))
    poses.push_back(found.pose);
  // Only scores from one pyramid compare.
  Candidates found = score_poses(usual, kJudging, poses);
  sort_best_first(found);
  return found;
}

}  // namespace

bool is_affordable(const Evaluator& evaluator, const SearchStage& stage) {
  if (stage.capture_range) return true;
  const DeviceLimits limits = evaluator.device().limits();
  if (!stage.seeks_faint_bone) return patches_to_scan_everywhere(evaluator.pyramid()) < limits.scanned_patches;
  // Its thousands of optimisations count for about this many patches.
  constexpr double kOptimisations = 1e11;
  return kOptimisations + patches_to_scan_everywhere(faint_pyramid(evaluator.pyramid(), stage)) <
         limits.scanned_patches;
}

Candidates search(const SearchSpace& space, const SearchStage& stage, const std::optional<Rigid>& initial_pose) {
  constexpr double kWidestBand = 1.44;  // two steps in magnification
  Evaluator& usual = space.evaluator;
  const ObjectLog::Stage timed(usual.log(), stage.name);
  if (stage.capture_range || !is_scored_by_depth(usual)) return search_on_levels(space, stage, initial_pose);
  std::vector<View> views = usual.pyramid().views();
  const DepthRange whole = views[0].depth;
  const double ratio = whole.farthest / whole.nearest;
  const int bands = std::max(1, static_cast<int>(std::ceil(std::log(ratio) / std::log(kWidestBand))));
  Candidates found;
  for (int band = 0; band < bands; ++band) {
    const auto depth_at = [&](double edge) { return whole.nearest * std::pow(ratio, edge / bands); };
    views[0].depth = {depth_at(band), depth_at(band + 1)};
    Evaluator own(usual.log(), usual.pyramid().with_views(views));
    own.pyramid().set_place(expected_place(views));
    // One that has strayed towards the source would gain by it.
    std::ranges::copy_if(search_on_levels({own, space.motion, space.random}, stage, std::nullopt),
                         std::back_inserter(found), [&](const Candidate& one) {
                           return views[0].camera.depth(one.pose * usual.shape().centroid) > depth_at(band - 0.25);
                         });
  }
  if (found.empty()) return search_on_levels(space, stage, initial_pose);
  sort_best_first(found);
  return found;
}

Candidates narrow(const SearchSpace& space, const Survivors& survivors, const Candidates& seeds,
                  const Filter& is_wanted) {
  return run_rounds(space, survivors, seeds, is_wanted, std::nullopt, false);
}

Candidates optimise_through_levels(const SearchSpace& space, int first_level, const Candidates& initial) {
  Population population(space, initial);
  for (int level = first_level; level < kJudging; ++level) population.optimise(level, kStepsOnEachLevel);
  for (const Candidate& initial_pose : initial) population.add(initial_pose);
  population.optimise(kJudging, 0);
  std::vector<std::size_t> better;
  for (std::size_t i = 0; i < initial.size(); ++i) {
    const bool went_astray = population.candidates()[initial.size() + i].value > population.candidates()[i].value;
    better.push_back(went_astray ? initial.size() + i : i);
  }
  population.keep(better);
  population.optimise(kJudging, kStepsOnEachLevel);
  return population.candidates();
}

}  // namespace rayfit
