#pragma once

#include <string>

#include "core/base/image.h"
#include "core/io/files.h"

namespace rayfit {

/// The bytes of a PNG file.
std::string encode_png(const ColourImage& image);
/// 16-bit grey: each value times `scale`, rounded and clamped.
std::string encode_png(const Image& image, float scale);

/// Uncompressed 2D MetaImage of 32-bit floats.
void write_meta_image(const Path& file, const Image& image);

}  // namespace rayfit
