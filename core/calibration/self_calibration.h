#pragma once

#include "core/registration/registration.h"

namespace rayfit {

/// Registers a scene whatever is known of its cameras. Those that are nominal or unknown, and distortions that are to
/// be fitted, are first found from the objects themselves. Cameras from a C-arm's headers are retried as nominal if the
/// result with them is not trusted.
Outcome register_with_any_cameras(const RunContext& context, const Scene& scene);

}  // namespace rayfit
