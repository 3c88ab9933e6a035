#pragma once

#include <functional>

#include "core/base/image.h"
#include "core/io/files.h"

namespace rayfit {

/// It stands near the start of every movie.
inline constexpr const char* kMovieMark = "rayfit overlay movie";

/// Writes an MP4 file of the pictures that `next` gives, until it gives an empty one. They must have one size, even
/// both ways. The file appears whole or not at all.
void write_movie(const Path& file, int frames_per_second, const std::function<ColourImage()>& next);

}  // namespace rayfit
