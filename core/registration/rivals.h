#pragma once

#include "core/registration/climb.h"

namespace rayfit {

/// Whether taking one pose for the other would be a mistake that matters.
bool is_distinct(const Matcher& matcher, const Rigid& a, const Rigid& b);

/// Whether the score rises all the way from a candidate on the judging level to the pose. It is then no rival, only a
/// climb that stopped short.
bool is_on_same_hill(Matcher& matcher, const Rigid& pose, const Candidate& candidate);

/// Looks where a wrong pose's better twin tends to be: half turns, turns about the long axis, shifts by a vertebra
/// or along a beam and, for one view, front for back. Returns the distinct ones, best first, scored on the judging
/// level. A `brief` probe tries the same places, but climbs from fewer of them.
Candidates probe_rivals(const Workbench& bench, const Rigid& pose, bool brief = false);

/// The score on the judging level of the volume's mirror image, at its best near the pose.
double probe_mirror_image(const Workbench& bench, const Rigid& pose);

}  // namespace rayfit
