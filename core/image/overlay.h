#pragma once

#include "core/base/image.h"

namespace rayfit {

/// An X-ray in grey with bone bright and its contrast evened out, so that edges show in dense and thin parts alike.
ColourImage show_xray(const Image& attenuation);

/// Draws the thinned, stronger edges of a DRR of the same size.
void draw_edges(ColourImage& picture, const Image& drr, Rgb colour);

/// A colour for each object, the first ones far apart even for colour-blind eyes.
Rgb object_colour(std::size_t index);

}  // namespace rayfit
