#pragma once

#include "core/evidence/evidence.h"
#include "core/io/json.h"

namespace rayfit {

/// The keys `uncertainty`, `rivals` and `evidence` of a result's object. They hold all that `judge` reads.
Json evidence_json(const Evidence& evidence);
/// From such an object. What an earlier release did not store keeps its default.
Evidence evidence_in(const JsonValue& object);

}  // namespace rayfit
