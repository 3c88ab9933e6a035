#pragma once

#include "core/geometry/distortion.h"
#include "core/io/json.h"

namespace rayfit {

/// rayfit's own JSON, or XMALab's lookup table, told apart by content.
Distortion parse_distortion(std::string_view text);
Distortion read_distortion(const Path& file);

/// Of a polynomial, as a distortion file and a result hold it.
Json distortion_json(const Distortion& distortion);
Distortion distortion_from(const JsonValue& json);

/// Throws InputError unless the distortion is of images of this size.
void require_size(const Distortion& distortion, int width, int height);

}  // namespace rayfit
