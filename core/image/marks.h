#pragma once

#include "core/base/image.h"
#include "core/geometry/rigid.h"

namespace rayfit {

// What lies outside the image is left out.

void draw_cross(ColourImage& picture, const Vec2& pixel, Rgb colour);
void draw_line(ColourImage& picture, const Vec2& from, const Vec2& to, Rgb colour);
void draw_arrow(ColourImage& picture, const Vec2& from, const Vec2& to, Rgb colour);
void draw_ring(ColourImage& picture, const Vec2& centre, double radius, Rgb colour);

/// In digits about a fiftieth of the image high, from their top left.
void draw_number(ColourImage& picture, const Vec2& corner, std::size_t number, Rgb colour);

}  // namespace rayfit
