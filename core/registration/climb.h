#pragma once

#include <vector>

#include "core/registration/matcher.h"
#include "core/registration/motion.h"

namespace rayfit {

struct Candidate {
  Rigid pose = Rigid::Identity();
  double value = 0;
};

using Candidates = std::vector<Candidate>;

/// What every step of a search works with.
struct Workbench {
  Matcher& matcher;
  const Motion& motion;
  Random& random;
};

/// Steps in pixels of the query's level; they shrink from the first round to the last.
struct Schedule {
  int rounds = 1;
  double first_step = 0.7;
  double last_step = 0.4;
};

Candidates score_poses(Matcher& matcher, const Query& query, std::span<const Rigid> poses);

/// Moves every candidate uphill, all in the same batches, which NLopt's one-point callback cannot do.
/// Each ends as the best pose that it met, in its old place in the list.
void climb(const Workbench& bench, const Query& query, const Schedule& schedule, Candidates& candidates);

void sort_best_first(Candidates& candidates);

/// The best `count` candidates whose shadows lie `apart_mm` or more from those of better ones.
Candidates best_distinct(Candidates candidates, std::size_t count, double apart_mm, const Matcher& matcher);

}  // namespace rayfit
