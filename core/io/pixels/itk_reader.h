#pragma once

#include "core/io/pixels/stack.h"

namespace rayfit {

enum class ItkFormat { meta_image, nrrd, jpeg };

Stack read_with_itk(const Path& file, ItkFormat format);

}  // namespace rayfit
