#pragma once

#include "core/search/population.h"
#include "core/search/stages.h"

// Initial poses to optimise, from scans: each orientation is drawn once and slid over the X-rays.
// Seeds come scored on the coarsest level. Only the most promising are scored, a few times as many as are `wanted`.
namespace rayfit {

/// The pose turned about the bone's centroid by a lattice of rotations that fills the neighbourhood, itself first.
std::vector<Rigid> turned_poses(const SearchSpace& space, const Rigid& pose, const Neighbourhood& neighbourhood);

/// Each pose at the place, within `reach_mm`, where it fits best. The poses must lie about one place.
Candidates seeds_near(const SearchSpace& space, std::span<const Rigid> poses, double reach_mm, std::size_t wanted);

/// Every orientation at its best place in all that the views see.
Candidates seeds_everywhere(const SearchSpace& space, std::size_t wanted, const SearchStage& stage = kGlobalSearch);

/// About how many patches `seeds_everywhere` compares.
double patches_to_scan_everywhere(const Pyramid& pyramid);

}  // namespace rayfit
