#pragma once

#include "core/io/pixels/stack.h"

namespace rayfit {

Stack read_png(const Path& file);

}  // namespace rayfit
