#pragma once

#include "core/io/pixels/stack.h"

namespace rayfit {

enum class ItkFormat { meta_image, nrrd };

Stack read_with_itk(const Path& file, ItkFormat format, const StackRequest& request, Warnings& warnings);

}  // namespace rayfit
