#pragma once

#include "core/search/population.h"
#include "core/search/stages.h"

namespace rayfit {

/// Whether a stage that nobody asked for by name ends within about a minute on the evaluator's device.
/// It goes by the work, not by a clock, so that results repeat.
bool is_affordable(const Evaluator& evaluator, const SearchStage& stage);

/// The best few distinct poses, best first, optimised on the judging level. A stage around an initial pose needs one.
/// Any initial pose is carried to the end, however it scores on the way.
Candidates search(const SearchSpace& space, const SearchStage& stage, const std::optional<Rigid>& initial_pose);

/// Takes scored seeds from the coarsest level to the judging level, keeping fewer in each round. Returns them best
/// first. Candidates for which `is_wanted` is false are dropped whenever some are.
Candidates narrow(const SearchSpace& space, const Survivors& survivors, const Candidates& seeds,
                  const std::function<bool(const Candidate&)>& is_wanted = {});

/// Optimises each pose from `first_level` to the judging level. One that the coarser levels led astray begins afresh.
Candidates optimise_through_levels(const SearchSpace& space, int first_level, const Candidates& initial);

}  // namespace rayfit
