#pragma once

#include "core/io/pixels/stack.h"

namespace rayfit {

Stack read_jpeg(const Path& file);

}  // namespace rayfit
