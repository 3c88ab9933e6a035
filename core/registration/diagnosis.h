#pragma once

#include <vector>

#include "core/evidence/reasons.h"
#include "core/search/population.h"

// Causes of failure that the user can correct, in plain words.
namespace rayfit {

/// What the geometry alone shows: an initial pose that is out of a beam, or lengths that cannot be mm.
std::vector<Reason> diagnose_geometry(const Model& model, std::span<const View> views,
                                      const std::optional<Rigid>& initial_pose);

/// Tries the views with the other polarity, then each as its mirror image, near the given poses. It reports a change
/// that fits far better than `best_value`, and leaves the views as they were.
std::vector<Reason> diagnose_views(const SearchSpace& space, std::span<const Rigid> poses, double best_value);

}  // namespace rayfit
