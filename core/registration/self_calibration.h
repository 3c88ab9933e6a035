#pragma once

#include "core/registration/registration.h"

namespace rayfit {

/// What cameras are fitted to: a piece's whole CT, which has far more to go by.
Object as_phantom(Object object);
/// Of the objects that are to be registered and are not empty, the one with the largest such volume.
std::optional<std::size_t> largest_usable(const RunContext& context, const Scene& scene,
                                          const std::vector<Plan>& plans);

/// Whether any camera or distortion is to be fitted.
bool needs_self_calibration(const Scene& scene, const Settings& settings);

/// Finds the cameras from the objects themselves, and then registers those in the corrected views.
Outcome register_with_self_calibration(const RunContext& context, const Scene& scene, const std::vector<Plan>& plans);

}  // namespace rayfit
