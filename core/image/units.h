#pragma once

#include "core/image/volume.h"

namespace rayfit {

/// The value of water, if this is a whole CT whose values are HU plus a scanner's usual offset: it has air, mostly soft
/// tissue besides, and some bone. A bone that was cut out of a CT has too little soft tissue.
std::optional<float> lost_intercept(const Volume& volume);

}  // namespace rayfit
