#pragma once

#include <functional>

#include "core/base/image.h"
#include "core/io/files.h"

namespace rayfit {

class Outputs;

/// Writes an MP4 file of the images that `next` gives, until it gives an empty one. They must have one size, even
/// both ways.
void write_movie(Outputs& outputs, const Path& file, int frames_per_second, const std::function<ColourImage()>& next);

}  // namespace rayfit
