#pragma once

#include "core/io/files.h"

namespace rayfit {

/// Whether it is a case file, rather than a result or a track's record that holds one.
bool looks_like_a_case(const Path& file);

/// For outputs that the user names: a slip of the shell's completion must not cost a case, a study or a patient's
/// image. Throws InputError if the file is one of those.
void keep_if_precious(const Path& file);

}  // namespace rayfit
