#pragma once

#include "core/case/case_json.h"

// How release 0.1 recognised its own work, so that its batches and checkpoints are carried on. None of it may change.
namespace rayfit::first_release {

inline constexpr const char* kVersion = "0.1.0";

/// The same choices as it spelled them.
Settings spelling_of(Settings settings);

/// A case's files and folders, in the order in which it hashed them.
std::vector<Source> sources_in(const Json& document, const Path& folder);

/// What it wrote at the head of this case's checkpoint. Empty if the case did not come from JSON.
std::string fingerprint_of(const Case& input);

}  // namespace rayfit::first_release
