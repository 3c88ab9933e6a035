#pragma once

#include "core/results/result_json.h"

namespace rayfit {

/// A sentence on all screws of a result; empty if it has none.
std::string screws_in_a_sentence(const Outcome& outcome);

/// HTML: a table of the screws, and each with the CT's slices along its axis and across it.
std::string screws_section(const Result& result);

}  // namespace rayfit
