#pragma once

#include <string>

#include "core/base/image.h"
#include "core/geometry/rigid.h"

namespace rayfit {

// What lies outside the image is left out.

void draw_cross(ColourImage& picture, const Vec2& pixel, Rgb colour);
void draw_line(ColourImage& picture, const Vec2& from, const Vec2& to, Rgb colour);
void draw_arrow(ColourImage& picture, const Vec2& from, const Vec2& to, Rgb colour);
void draw_ring(ColourImage& picture, const Vec2& centre, double radius, Rgb colour);

/// ASCII, about a fortieth of the image high and edged in black, from its top left. It is moved into the image if need
/// be.
void draw_text(ColourImage& picture, Vec2 corner, std::string text, Rgb colour);

}  // namespace rayfit
