#pragma once

#include "core/registration/climb.h"

namespace rayfit {

/// Whether taking one pose for the other would be a mistake that matters.
bool is_distinct(const Matcher& matcher, const Rigid& a, const Rigid& b);

/// Looks where a wrong pose's better twin tends to be: half turns, turns about the long axis, shifts by a vertebra
/// and, for one view, front for back. Returns the distinct ones, best first, scored on the judging level.
Candidates probe_rivals(const Workbench& bench, const Rigid& pose);

/// The score on the judging level of the volume's mirror image, at its best near the pose.
double probe_mirror_image(const Workbench& bench, const Rigid& pose);

}  // namespace rayfit
