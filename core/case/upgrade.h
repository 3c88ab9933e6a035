#pragma once

#include "core/case/case_json.h"

// All that is known of the files of earlier releases. They are brought up to date here as they are opened, so that no
// other code knows an old form. These rules describe the past, and must not follow the present code.
namespace rayfit {

/// `file` is where the result is.
void upgrade_result(Json& result, const Path& file);

/// The same choices as the release that made this result spelled them.
Settings as_spelled_in(const Json& result, Settings settings);

/// Of a track.json.
void upgrade_track_record(Json& record);

/// The steps of this case's checkpoint of version 1, as records of version 2; empty if the folder has none.
std::string upgraded_checkpoint(const Case& input, const Path& folder);

/// Whether the verdicts of a table still hold that the window saved with no stamps beside it.
bool unstamped_table_holds(const Path& table, const Case& input);

/// Releases up to 0.2 kept no records of their outputs. This only decides whether a file is refused or set aside, so a
/// wrong answer loses nothing. It is an `Outputs::Recogniser`.
bool written_without_record(std::string_view command, const Path& file);

}  // namespace rayfit
