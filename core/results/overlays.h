#pragma once

#include "core/image/survey.h"
#include "core/objective/renderer.h"
#include "core/results/result_json.h"

namespace rayfit {

/// One view's PNG files.
struct Overlays {
  std::string before;
  std::string after;
};

/// Each X-ray, with any distortion undone, under the objects' edges at their initial poses and as they were found. The
/// second also shows their points, and where a rigid pose does not fit.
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
