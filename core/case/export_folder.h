#pragma once

#include "core/case/case.h"

namespace rayfit {

/// Fills in what a case of one object lacks from a planning system's export: its CT and series, its RT Images, its plan
/// and its structure set. It follows the files' references to each other, and refuses with a list of the choices where
/// they leave several. Returns a line on each thing that it chose.
std::vector<std::string> complete_from_export(const Path& folder, Case& input);

}  // namespace rayfit
