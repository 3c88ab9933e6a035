#pragma once

#include "core/registration/registration.h"

namespace rayfit {

bool has_screws(const Scene& scene);

/// Registers the bones, finds their screws, and registers the bones again with that metal taken out of the X-rays and
/// with a point at each end of each screw. `register_bones` gives an outcome with its verdicts.
Outcome register_with_screws(const RunContext& context, const Scene& scene,
                             const std::function<Outcome(const Scene&)>& register_bones);

}  // namespace rayfit
