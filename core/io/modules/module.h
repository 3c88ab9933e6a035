#pragma once

#include "core/platform/shared_library.h"

// FFmpeg, Assimp and FCL each take longer to load than a registration does. So only a small module is linked to each.
// It holds a table of their functions, and is loaded when it is first needed.

/// A member of such a table. The function is linked to only where a table is made.
#define RAYFIT_CALL(name) decltype(&::name) const name = &::name  // NOLINT(bugprone-macro-parentheses)

namespace rayfit {

/// Throws std::runtime_error if the module, or a library that it needs, is not installed.
template <class Calls>
const Calls& module_calls() {
  static const auto* const calls = static_cast<const Calls*>(platform::load_symbol(Calls::kModule, "rayfit_calls"));
  return *calls;
}

}  // namespace rayfit
