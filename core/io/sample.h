#pragma once

#include "core/io/files.h"

namespace rayfit {

/// The sample's case file, in `share/rayfit` beside the running program's folder. Throws InputError if it is not there.
Path sample_case();
/// Its first page, which lists the others.
Path manual_page();

}  // namespace rayfit
