#pragma once

#include <string>
#include <vector>

#include "core/registration/climb.h"

// Causes of failure that the user can mend, in plain words.
namespace rayfit {

/// What the geometry alone shows: a start that is out of a beam, or lengths that cannot be mm.
std::vector<std::string> diagnose_geometry(const Model& model, std::span<const View> views,
                                           const std::optional<Rigid>& start);

/// Tries the views with the other polarity, then each as its mirror image, near the given poses. It reports a change
/// that fits far better than `best_value`, and leaves the views as they were unless it is interrupted.
std::vector<std::string> diagnose_views(const Workbench& bench, std::span<const Rigid> poses, double best_value);

}  // namespace rayfit
