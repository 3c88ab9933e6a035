#pragma once

namespace rayfit::platform {

/// Loads a shared library for good, from wherever this program's own are sought. Throws std::runtime_error, with the
/// loader's words, if that fails or it lacks the symbol.
const void* load_symbol(const char* library, const char* symbol);

}  // namespace rayfit::platform
