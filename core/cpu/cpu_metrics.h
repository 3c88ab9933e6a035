#pragma once

#include <span>

#include "core/backend/score.h"
#include "core/backend/window.h"

namespace rayfit::cpu {

/// Fills the first `result.size()` floats of a `ScoreHessian`; only the default metric has a Hessian.
/// With `in_parallel` the work is shared among the cores, which changes no result.
void compare_window(const CastWindow& window, Metric metric, bool in_parallel, std::span<float> result);

}  // namespace rayfit::cpu
