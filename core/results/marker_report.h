#pragma once

#include "core/results/result_json.h"

namespace rayfit {

/// A table of each object's markers. Empty if there are none.
std::string markers_section(const Outcome& outcome);

}  // namespace rayfit
