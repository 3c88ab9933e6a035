#pragma once

#include "core/case/case.h"
#include "core/io/json.h"

// What stored poses and curves were made from. Their records hold a `case` and its `inputs`, as a result does.
namespace rayfit {

/// Those two keys. Sources that are not `known` are hashed now, and one that cannot be read has an empty hash.
Json provenance_of(const Case& input, const Path& folder, const Hashes& known = {});

/// The case of a record, with its `recorded` hashes. None if the file is missing, or has no such keys.
std::optional<Case> recorded_case(const Path& record);

/// Which of a recorded case's files are not as they were. Those that have gone are passed over.
std::optional<Diagnostic> changes_since(const Case& recorded);

/// False if the record of these poses shows that they are of other volumes, or that their own files have changed.
/// Another program's poses have no record.
bool poses_hold_for(const Path& poses, std::span<const Source> volumes);

}  // namespace rayfit
