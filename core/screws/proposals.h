#pragma once

#include <functional>

#include "core/geometry/triangulation.h"
#include "core/screws/metal_term.h"

namespace rayfit {

/// What is known of where a screw is, in the world.
struct ScrewClues {
  const Screw* screw = nullptr;
  std::optional<Segment> expected;               ///< by a plan, or by clicks in several views
  std::optional<std::array<SightLine, 2>> rays;  ///< or else through one view's clicks on its entry and its tip
  std::vector<Vec3> bone;                        ///< points of the bone that it is in
  std::function<bool(const Vec3&)> is_bone;
};

/// The few distinct axes whose flanks fit best to what the term's other screws leave unexplained. The best is first.
std::vector<Segment> propose_axes(const MetalTerm& term, const ScrewClues& clues, std::size_t count, Random& random);

/// The mean gradient into a shaft across its flanks, in one view.
float flank_gradient(const MetalTerm& term, std::size_t view, const Segment& axis, double radius_mm);

/// Whether one view has metal of this width there, which the term's screws leave unexplained.
bool shows_shaft(const MetalTerm& term, std::size_t view, const Segment& axis, double radius_mm);

/// Where the tip would be if its shaft went on, in a view that shows it to. `term` has all screws drawn in.
std::optional<Vec3> metal_beyond(const MetalTerm& term, const ScrewBody& body);

/// Moves each end to where it fits best along the axis and along the beams, where no optimiser feels its edge.
/// With `tries_heads`, the usual kinds of head are tried too.
ScrewBody with_ends_placed(const MetalTerm& term, ScrewBody body, bool tries_heads);

/// The body with its tip at the other places, along its axis or a beam, that are best locally, and cost at most
/// `most_loss` more. A faint tip may have stopped at a thread, at a bone's edge or at its neighbour's tip.
ScrewBodies with_other_tips(const MetalTerm& term, const ScrewBody& body, double most_loss);

}  // namespace rayfit
