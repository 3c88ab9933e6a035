#pragma once

#include "core/evidence/evidence.h"
#include "core/registration/cameras.h"
#include "core/search/population.h"

// Measures the evidence for a pose, on the judging level.
namespace rayfit {

/// The match and its significance, for all views and each. It costs one evaluation.
Evidence measure_match(Evaluator& evaluator, const Rigid& pose);

/// The same from each view's score.
Evidence match_of(const Evaluator& evaluator, std::span<const Score> by_view);

/// The pose that each view alone prefers, climbed from `first_level`.
Candidates fit_views_alone(const SearchSpace& space, int first_level, const Rigid& pose);

/// Adds what `probe_mirror_image` found to the evidence.
void weigh_mirror_image(const SearchSpace& space, const Rigid& pose, const Candidate& mirror_image, Evidence& evidence);

/// The whole evidence but for the rivals and the mirror image; only the match if that is not plausible.
/// Refined `cameras` add to the uncertainty, which is about `target`, a point of the
/// volume, or else about the bone's centroid.
Evidence inspect(const SearchSpace& space, const Rigid& pose, const std::optional<CameraRefinement>& cameras,
                 const std::optional<Vec3>& target = std::nullopt);

}  // namespace rayfit
