#pragma once

#include "core/case/findings.h"
#include "core/case/views.h"

namespace rayfit {

/// A result's poses are in the world of the cameras that it fitted. Where an initial pose comes from a trusted result
/// of the same images, each camera that is not stated to be exact starts from the fitted one, as nominal.
void take_fitted_cameras(const Case& input, std::vector<LoadedView>& views, Findings& findings);

}  // namespace rayfit
