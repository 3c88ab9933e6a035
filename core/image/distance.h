#pragma once

#include <cstdint>
#include <vector>

#include "core/backend/voxels.h"

namespace rayfit {

/// The Euclidean distance from each voxel to the nearest whose mask is `wanted`, in voxels, or `reach` if that is less.
std::vector<float> distances_to(const std::vector<std::uint8_t>& mask, const Size3& size, bool wanted, int reach);

}  // namespace rayfit
