#pragma once

#include <span>
#include <string_view>

namespace rayfit {

/// Decodes the first component, which DCMTK cannot. Throws InputError if the stream is damaged or of another size.
void decode_jpeg2000(std::string_view stream, int width, int height, bool is_signed, std::span<float> values);

}  // namespace rayfit
