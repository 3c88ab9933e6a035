#pragma once

#include "core/registration/climb.h"

namespace rayfit {

/// The match and its significance, for all views and each, on the judging level. It costs one evaluation.
Evidence measure_match(Matcher& matcher, const Rigid& pose);

/// The pose that one view alone prefers, climbed from `level` to the judging level.
Candidate fit_view_alone(const Workbench& bench, int view, int level, const Rigid& pose);

/// Adds how far each of several views pulls away from their common pose.
void measure_pulls(const Workbench& bench, const Rigid& pose, Evidence& evidence);

}  // namespace rayfit
