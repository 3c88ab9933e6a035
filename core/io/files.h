#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace rayfit {

using Path = std::filesystem::path;

template <class... Arguments>
[[noreturn]] void refuse(const Path& file, fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw Refusal(Diagnostic(fmt::format(cause, std::forward<Arguments>(arguments)...)).in(file));
}

template <class... Arguments>
[[noreturn]] void refuse(Code code, const Path& file, fmt::format_string<Arguments...> cause,
                         Arguments&&... arguments) {
  throw Refusal(Diagnostic(code, fmt::format(cause, std::forward<Arguments>(arguments)...)).in(file));
}

/// Runs `work`, and puts the file's name before any InputError that lacks one.
template <class Work>
auto naming(const Path& file, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    const Diagnostic fault = diagnostic_of(error);
    if (!fault.file.empty()) throw;
    throw Refusal(fault.in(file));
  }
}

/// Runs `work`, and puts a place within a file, such as "views[0].projection", before any InputError that has none.
template <class Work>
auto at_place(const std::string& place, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    const Diagnostic fault = diagnostic_of(error);
    if (!fault.file.empty()) throw;
    throw Refusal(fault.at(place));
  }
}

/// The size of a readable, non-empty, ordinary file.
std::size_t require_file(const Path& file);
/// The file's first bytes, or all of them if there are fewer.
std::string read_head(const Path& file, std::size_t count);

/// Whether the file is there, with `words` near its start.
bool head_contains(const Path& file, std::string_view words);

/// In lower case, with its dot; ".nii.gz" counts as one.
std::string extension_of(const Path& file);

/// Whether `a` comes first when runs of digits count as numbers: frame2 before frame10.
bool natural_less(std::string_view a, std::string_view b);
/// The folder's files in natural order, less hidden ones and those that were set aside as NAME.N.bak.
std::vector<Path> list_files(const Path& folder, bool recursive = false);

/// XXH3-128, in hexadecimal.
std::string hash_bytes(std::string_view bytes);
/// The hash of the files' bytes, one after another.
std::string hash_files(const std::vector<Path>& files);
/// Each file's hash, between commas. That of a missing or empty file is empty.
std::string hash_each(const std::vector<Path>& files);

}  // namespace rayfit
