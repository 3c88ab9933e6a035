#pragma once

#include <string_view>

namespace rayfit {

/// The number that TotalSegmentator 2's task "total" gives a bone, such as "vertebrae_L4". Throws InputError for any
/// other name.
int total_segmentator_label(std::string_view name);

}  // namespace rayfit
