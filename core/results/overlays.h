#pragma once

#include "core/image/survey.h"
#include "core/objective/renderer.h"
#include "core/results/figure.h"
#include "core/results/result_json.h"

namespace rayfit {

/// One view's figures, with any distortion undone.
struct Overlays {
  Figure before;  ///< the X-ray under the objects' edges at their initial poses
  Figure after;   ///< and as they were found, with their points, screws and labels, and where a rigid pose does not fit
  Figure xray;
  Figure drr;
  Figure checkerboard;  ///< of those two
};

/// Each figure of a view, and the word that its file is named by.
inline constexpr std::array<std::pair<Figure Overlays::*, const char*>, 5> kFigures{
    {{&Overlays::before, "before"},
     {&Overlays::after, "after"},
     {&Overlays::xray, "xray"},
     {&Overlays::drr, "drr"},
     {&Overlays::checkerboard, "checkerboard"}}};

std::vector<Overlays> draw_overlays(const Result& result, Device& device, int longest_side);

/// A view of a stream's frame under the edges of each object that was seen, red unless it is trusted, and their points.
ColourImage draw_live_overlay(const Renderer& renderer, const LoadedCase& loaded, const View& view,
                              const Outcome& outcome, std::size_t index, int longest_side);

/// The structures' contours at the first object's pose, and the cross of the machine's isocentre.
void draw_plan(ColourImage& canvas, const LoadedCase& loaded, const Camera& camera, const std::optional<Rigid>& pose);

/// If the object has a non-rigid residual, its bone is tinted by how far it would move across the beam, and arrows show
/// which way.
void draw_non_rigid_residual(ColourImage& canvas, const Shape& shape, const ObjectOutcome& object,
                             const Camera& camera);

/// A non-rigid residual's arrows are this many times as long as the moves that they show.
inline constexpr double kResidualArrowScale = 4;

}  // namespace rayfit
