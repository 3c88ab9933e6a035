#pragma once

#include "core/screws/metal_term.h"

namespace rayfit {

/// Other places for some of the screws.
struct Alternative {
  std::vector<int> screws;
  ScrewBodies bodies;
};

/// Where two screws' ends lie on one epipolar line, as a lateral view has those of one vertebra, each could be the
/// other's in that view. Gives every such exchange: of the tips, of the heads, and of both. Tips that nearly meet could
/// be each other's in all views.
std::vector<Alternative> other_pairings(std::span<const std::optional<ScrewBody>> bodies,
                                        std::span<const Camera> cameras);

}  // namespace rayfit
