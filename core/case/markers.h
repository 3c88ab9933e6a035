#pragma once

#include "core/case/loaded_case.h"

namespace rayfit {

/// Gives each object the markers that its entry asks for. A treatment's first object gets those in its target, unless
/// the entry says otherwise. Returns whether the structure to match on is itself markers.
bool add_markers(const Case& input, LoadedCase& loaded);

}  // namespace rayfit
