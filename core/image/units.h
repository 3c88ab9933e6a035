#pragma once

#include "core/image/volume.h"

namespace rayfit {

/// What a CT's own values say of its grey scale.
struct FoundTissues {
  GreyScale scale;
  std::optional<float> air;  ///< a crop may have none; its scale then comes from the bone
  float dense_bone = 0;
};

/// None if the values are to stay as they are: those of a CT in HU that has air in it, of a bone that was cut out, or
/// of a drawn solid. A CT is mostly soft tissue, whose values lie in a narrow and noisy band, and has some bone above.
std::optional<FoundTissues> find_tissues(const Volume& volume);

}  // namespace rayfit
