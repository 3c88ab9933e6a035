#pragma once

#include "core/registration/climb.h"

namespace rayfit {

/// In pixels of the level.
struct Precision {
  double first_step = 0.5;
  double tolerance = 0.02;
  int most_evaluations = 150;
};

/// The NLopt loop on one level. It reports each improvement to the run and returns the best pose that it met,
/// whatever NLopt says of its own success.
Candidate refine(const Workbench& bench, Query query, Optimizer optimizer, const Precision& precision,
                 const Rigid& start);

}  // namespace rayfit
