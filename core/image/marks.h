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

/// ASCII, about a fortieth of the image high and edged in black. `anchor` is its point that lies at `pixel`, from (0,
/// 0) for its top left to (1, 1). It is moved into the image if need be.
void draw_text(ColourImage& picture, const Vec2& pixel, std::string text, Rgb colour,
               const Vec2& anchor = Vec2::Zero());

/// The largest of 1, 2 or 5 times a power of ten that is at most `most`.
double round_step(double most);

}  // namespace rayfit
