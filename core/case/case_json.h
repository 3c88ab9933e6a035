#pragma once

#include <functional>

#include "core/case/case.h"
#include "core/io/json.h"

// A case as JSON, which is how files and Python state one.
namespace rayfit {

inline constexpr int kCaseVersion = 1;
inline constexpr int kResultVersion = 1;

/// A valid case. Relative paths start at the folder of `file`. A text that is the name of one of `arrays` stands for
/// it.
Case decode_case(const Json& document, const Path& file, std::span<const Source> arrays = {});

/// The same, for a case that is still to be completed and validated.
Case decode_draft(const Json& document, const Path& file, std::span<const Source> arrays = {});

/// With these settings, by their keys, laid over its own.
Case with_settings(Case input, const Json& settings);

/// Leaves out whatever has its default. Every source passes through `name_for`, in a fixed order.
Json encode_case(const Case& input, const std::function<std::string(const Source&)>& name_for);
/// As it must read in `folder`.
Json encode_case(const Case& input, const Path& folder);

}  // namespace rayfit
