#pragma once

#include "core/io/results/result_json.h"

namespace rayfit {

/// The bend of one of a result's objects, which may be none.
Deformation deformation_in(const JsonValue& object);

/// The name of an input of the result's own case that is not as it was; empty if all are.
std::string changed_input(const JsonValue& result, const Case& input, const Hashes& hashes);

/// What a result file says that its run found, but for the steps on the way and a misfit's map. `input` is the result's
/// own case, and `loaded` and `hashes` are its files as they are now. If one has changed since, nothing stays trusted.
Outcome read_outcome(const Json& result, const Case& input, const LoadedCase& loaded, const Hashes& hashes);

}  // namespace rayfit
