#pragma once

#include "core/solve/solver.h"

namespace rayfit {

/// NLopt proposes, and the device scores on the level that `images` are set to.
Summary run_nlopt(const ImageTerm& images, const State& state, Optimizer optimizer, const Precision& precision);

}  // namespace rayfit
