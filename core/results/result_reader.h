#pragma once

#include "core/results/result_json.h"

namespace rayfit {

/// The deformation of one of a result's objects, which may be none.
Deformation deformation_in(const JsonValue& object);

/// What a result file says that its run found, but for the steps on the way and a non-rigid residual's map. `input` is
/// the result's own case, and `loaded` and `hashes` are its files as they are now. If one has changed since, nothing
/// stays trusted.
Outcome read_outcome(const Json& result, const Case& input, const LoadedCase& loaded, const Hashes& hashes);

}  // namespace rayfit
