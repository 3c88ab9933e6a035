#pragma once

#include "core/case/objects.h"

namespace rayfit {

/// The pose that an entry gives the object with this name and place in its case.
Rigid read_pose(const PoseEntry& pose, const std::string& name, int index, const ObjectVolume& volume);

}  // namespace rayfit
