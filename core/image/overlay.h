#pragma once

#include "core/base/filters.h"
#include "core/base/image.h"
#include "core/geometry/rigid.h"

namespace rayfit {

/// An X-ray in grey with bone bright and its contrast evened out, so that edges show in dense and thin parts alike.
/// The window is that of the pixels at which the DRR `subject` shows bone, if it is given, less any collimator and
/// metal.
ColourImage show_xray(const Image& attenuation, const Image& subject = {});

/// Squares of the two in turn.
ColourImage checkerboard(ColourImage picture, const ColourImage& other);

/// Draws the thinned, stronger edges of a DRR of the same size.
void draw_edges(ColourImage& picture, const Image& drr, Rgb colour);

/// Draws the rim of a silhouette of the same size.
void draw_outline(ColourImage& picture, const Image& silhouette, Rgb colour);

/// Lays a colour over the image, by each pixel's opacity from 0 to 1.
void tint(ColourImage& picture, const Image& opacity, Rgb colour);

/// A colour for each object, the first ones far apart even for colour-blind eyes.
Rgb object_colour(std::size_t index);

/// Any but the first object's.
inline Rgb structure_colour(std::size_t index) { return object_colour(1 + index % 5); }

inline constexpr Rgb kIsocentreColour{255, 60, 60};
inline constexpr Rgb kResidualColour{255, 40, 40};
inline constexpr Rgb kPointColour{80, 255, 80};
inline constexpr Rgb kScrewColour{70, 190, 255};

}  // namespace rayfit
