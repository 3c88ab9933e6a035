#pragma once

#include <string>

#include "core/base/image.h"
#include "core/io/files.h"

namespace rayfit {

class Outputs;

/// The bytes of a PNG file.
std::string encode_png(const ColourImage& image);
/// 16-bit grey: each value times `scale`, rounded and clamped.
std::string encode_png(const Image& image, float scale);

/// Uncompressed 2D MetaImage of 32-bit floats.
void write_meta_image(Outputs& outputs, const Path& file, const Image& image, const std::string& description = {});

/// The same of images of one size, as its slices.
void write_meta_stack(Outputs& outputs, const Path& file, std::span<const Image> images);

/// A 3D MetaImage of vectors, along the frame's own axes, which ITK and 3D Slicer take as a displacement field.
void write_meta_field(Outputs& outputs, const Path& file, const std::array<int, 3>& size,
                      const std::array<double, 3>& origin, double spacing, std::span<const float> vectors);

}  // namespace rayfit
