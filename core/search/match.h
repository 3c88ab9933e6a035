#pragma once

#include "core/evidence/evidence.h"
#include "core/objective/evaluator.h"

// How well a pose matches on the judging level, and what the search makes of that. Its limits decide only where effort
// goes; those that decide trust are the verdict's.

namespace rayfit {

/// The match and its significance, for all views and each. It costs one evaluation.
Evidence measure_match(Evaluator& evaluator, const Rigid& pose);
/// The same from each view's score.
Evidence match_of(const Evaluator& evaluator, std::span<const Score> by_view);

/// In one view a mesh near the source covers many more patches than where it really is, and any long edge then
/// outscores it. So it is sought and scored on levels that suit each depth.
inline bool is_scored_by_depth(const Evaluator& evaluator) {
  return !evaluator.pyramid().has_parallax() && evaluator.pyramid().model().volume().material;
}

/// Turns over each view whose polarity is a guess and whose match is negative. Returns whether there was one.
bool correct_polarities(Pyramid& pyramid, const Evidence& match);

/// Whether the match stands out from chance at all. Below this, nothing else is worth measuring.
bool is_plausible(const Evidence& match);
/// Whether it is worth refining before a wider search is tried.
bool is_promising(const Evidence& match);
/// Whether it needs no finer level to bear it out.
bool is_convincing(const Evidence& match);
/// Whether it is so strong that a search nearby is enough.
bool is_decisive(const Evidence& match);
/// Whether a pose with this share of the best one's score might be the right one.
bool is_in_contention(double ratio);
/// Whether an optimum is so sharp that a closer look would add nothing.
bool is_sharp(const Uncertainty& within, bool depth_is_weak, double pixel_mm);

/// Whether a wider search is unlikely to find anything better. Views may disagree if their cameras are still to be
/// refined.
bool is_settled(const Evidence& evidence, bool views_may_disagree = false);

}  // namespace rayfit
