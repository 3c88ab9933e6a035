#pragma once

#include "core/registration/outcome.h"
#include "core/registration/plan.h"
#include "core/search/population.h"
#include "core/solve/solver.h"

namespace rayfit {

/// The NLopt loop on one pose.
Summary refine_pose(const SearchSpace& space, const Settings& settings, int level, const Precision& precision,
                    const Rigid& pose);
/// The same on the finest level, with an implant's opacity.
Summary refine_finely(const SearchSpace& space, const Settings& settings, const Rigid& pose);

/// Does `work` while `probe` looks about on the coarser levels, so that a GPU has both to do.
void probe_meanwhile(const SearchSpace& space, const std::function<void(const SearchSpace&)>& probe,
                     const std::function<void()>& work);

/// Measures all the evidence for a pose but its rivals; only the match if that is not plausible. A pose that
/// `is_worth_refining` is first refined into `refined`, unless that has been done. `meanwhile` gets all but the mirror
/// image and a fitted deformation, while the probe for the former still runs.
ObjectOutcome inspect(const SearchSpace& space, const Object& object, const Settings& settings, const Plan& plan,
                      const Rigid& pose, bool is_worth_refining, std::optional<Summary>& refined,
                      const std::function<void(ObjectOutcome&)>& meanwhile);

}  // namespace rayfit
