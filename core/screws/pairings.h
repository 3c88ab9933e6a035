#pragma once

#include "core/screws/metal_term.h"

namespace rayfit {

/// Other places for some of the screws.
struct Alternative {
  std::vector<int> screws;
  ScrewBodies bodies;
};

/// Two that have found each other's metal fit as well as they would their own. This exchanges their places if that
/// brings them nearer to their paths, and returns whether it has.
bool take_own_paths(ScrewBody& first, ScrewBody& second);

/// Where two screws' ends lie on one epipolar line, as a lateral view has those of one vertebra, each could be the
/// other's in that view. Gives every such exchange: of the tips, of the heads, and of both. Tips could be each other's
/// in all views too, if they nearly meet or if that brings both nearer to their paths.
std::vector<Alternative> other_pairings(std::span<const std::optional<ScrewBody>> bodies,
                                        std::span<const Camera> cameras);

}  // namespace rayfit
