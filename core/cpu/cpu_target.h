#pragma once

#include "core/backend/device.h"

namespace rayfit::cpu {

Image to_attenuation(Image image, const AttenuationLaw& law);

/// The recipe's levels of `xray`, with the optional `mask`. The recipe's own images are not used.
std::vector<TargetPlanes> make_target_planes(const TargetRecipe& recipe, const Image& xray, const Image* mask);

}  // namespace rayfit::cpu
