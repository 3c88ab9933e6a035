#pragma once

#include "core/case/remedies.h"

namespace rayfit::app {

/// In flags, and in a case file's keys where there is no flag.
const Remedies& remedies();

}  // namespace rayfit::app
