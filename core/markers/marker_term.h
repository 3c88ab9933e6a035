#pragma once

#include "core/markers/constellation.h"
#include "core/state/state.h"

namespace rayfit {

/// Assigns the views' spots, places those that matter to a fraction of a pixel, and assigns them again.
std::vector<Assignment> match_markers(const Markers& markers, std::span<MarkerView> views, const PoseBelief& belief);

/// By how far an object's markers miss their rays, as a term of a state.
Prior marker_term(const Markers& markers, std::span<const MarkerView> views, const Assignment& assignment,
                  std::size_t object);

/// By how far all markers' rays miss each other in the same way, beyond their noise. 0 with one view.
double common_epipolar_mm(std::span<const MarkerView> views, const Assignment& assignment);

}  // namespace rayfit
