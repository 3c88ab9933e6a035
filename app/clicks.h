#pragma once

#include <string>

#include "core/geometry/rigid.h"

namespace rayfit::app {

/// From "NAME=U,V": the name, and the pixel. Throws InputError, which names the flag, for anything else.
std::pair<std::string, Vec2> parse_click(const std::string& text, const char* flag, const char* example);

}  // namespace rayfit::app
