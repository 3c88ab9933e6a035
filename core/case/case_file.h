#pragma once

#include "core/case/case.h"
#include "core/io/json.h"

namespace rayfit {

/// A case file, an Autoscoper trial (.cfg), or a result file, which holds the case that it came from.
Case read_case(const Path& file);
/// A result's document as this release would have written it. `file` is where it is, or would be. Throws InputError if
/// it is no result, or a later release's.
Json opened_result(Json document, const Path& file);
inline Json read_result(const Path& file) { return opened_result(read_json(file), file); }

/// The case that an opened result came from, with its `recorded` hashes.
Case case_of_result(const Json& result, const Path& file);

/// A case file's text, as it must read in `folder`.
std::string format_case(const Case& input, const Path& folder);

/// All that the case names, once each.
std::vector<Source> sources_of(const Case& input);
/// Every file that it reads, its own included.
std::vector<Path> input_files(const Case& input);
/// Whether the case, or a file that it reads, has changed or gone since `output` was written.
bool has_newer_input(const Case& input, const Path& output);

}  // namespace rayfit
