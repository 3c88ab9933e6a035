#pragma once

#include "core/registration/registration.h"

namespace rayfit {

/// Whether any camera or distortion is to be fitted.
bool needs_self_calibration(const Scene& scene, const Settings& settings);

/// Finds the cameras from the objects themselves, and then registers those in the corrected views.
Outcome register_with_self_calibration(const RunContext& context, const Scene& scene, const std::vector<Plan>& plans);

}  // namespace rayfit
