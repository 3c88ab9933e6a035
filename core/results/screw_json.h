#pragma once

#include "core/io/json.h"
#include "core/screws/screw_outcome.h"

namespace rayfit {

/// One of an object's `screws` in a result.
Json screw_json(const ScrewOutcome& screw);
/// Back from that; none if it was not found.
std::optional<PlacedScrew> placed_screw_in(const JsonValue& json);

}  // namespace rayfit
