#pragma once

#include <span>

#include "core/registration/outcome.h"
#include "core/registration/scene.h"

namespace rayfit {

/// Whether the match stands out from chance at all. Below this, nothing else is worth measuring.
bool is_plausible(const Evidence& evidence);

/// Whether the match is so strong that a trusted pose needs no wider search to look for a better one.
bool is_decisive(const Evidence& evidence);

/// Sets the verdict and its reasons from the evidence and the uncertainty. `depth_is_weak` says that only one view
/// fixes the pose; the verdict then covers the pose across that view's beam.
void judge(ObjectOutcome& outcome, std::span<const View> views, bool depth_is_weak);

/// Lowers a trusted verdict to doubtful, and says why.
void cast_doubt(ObjectOutcome& outcome, const std::string& reason);

}  // namespace rayfit
