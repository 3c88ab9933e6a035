#pragma once

#include "core/registration/climb.h"

// Starting points for climbing, from scans: each orientation is drawn once and slid over the X-rays.
namespace rayfit {

/// The angle between neighbouring orientations at which a scan still finds the object, in radians.
double scan_spacing(const Matcher& matcher);

/// The pose turned about the bone's centroid by a lattice of rotations up to `reach` radians, itself first.
std::vector<Rigid> turned_poses(const Workbench& bench, const Rigid& pose, double reach, double spacing);

/// Each pose at the place, within `reach_mm`, where it fits best; scored on the coarsest level.
Candidates seeds_near(const Workbench& bench, std::span<const Rigid> poses, double reach_mm);

/// Every orientation at its best place in all that the views see; scored on the coarsest level.
Candidates seeds_everywhere(const Workbench& bench);

/// About how many patches `seeds_everywhere` compares.
double patches_to_scan_everywhere(const Matcher& matcher);

/// Where to expect an object that has no start: where the views cross, or well within the first view's depths.
Vec3 expected_place(std::span<const View> views);

}  // namespace rayfit
