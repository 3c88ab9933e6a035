#pragma once

#include "core/evidence/evidence.h"
#include "core/search/population.h"

namespace rayfit {

/// Projections that are nearer to each other than this are of one pose.
double distinct_mm(const Evaluator& evaluator);
/// Whether taking one pose for the other would be a mistake that matters.
bool is_distinct(const Evaluator& evaluator, const Rigid& a, const Rigid& b);

/// Looks where a wrong pose's better twin tends to be: half turns, turns about the long axis, shifts by a vertebra
/// or along a beam and, for one view, front for back. Returns the distinct ones, best first, scored on the judging
/// level.
Candidates probe_rivals(const SearchSpace& space, const Rigid& pose);

/// The volume's mirror image, at its best near the pose on the judging level.
Candidate probe_mirror_image(const SearchSpace& space, const Rigid& pose);

/// Sets the evidence's rivals from the poses that were in contention, which are scored on the judging level.
void weigh_rivals(const SearchSpace& space, const Rigid& pose, Candidates contenders, Evidence& evidence);

/// A candidate as the rival of a pose with this evidence.
Rival as_rival(const Candidate& candidate, const Rigid& pose, const Evidence& evidence, const Shape& shape);

}  // namespace rayfit
