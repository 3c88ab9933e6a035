#include "core/io/formats/total_segmentator.h"

#include <map>

#include "core/io/files.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

std::map<std::string, int> total_segmentator_bones() {
  std::map<std::string, int> bones{{"sacrum", 25}, {"vertebrae_S1", 26}, {"skull", 91}, {"sternum", 116}};
  // Vertebrae count from the pelvis up.
  int number = 27;
  for (const auto& [region, count] : {std::pair{'L', 5}, {'T', 12}, {'C', 7}}) {
    for (int level = count; level > 0; --level) bones[fmt::format("vertebrae_{}{}", region, level)] = number++;
  }
  number = 69;
  for (const char* bone : {"humerus", "scapula", "clavicula", "femur", "hip"}) {
    for (const char* side : {"left", "right"}) bones[fmt::format("{}_{}", bone, side)] = number++;
  }
  number = 92;
  for (const char* side : {"left", "right"}) {
    for (int rib = 1; rib <= 12; ++rib) bones[fmt::format("rib_{}_{}", side, rib)] = number++;
  }
  return bones;
}

}  // namespace

int total_segmentator_label(std::string_view name) {
  std::vector<std::string> known;
  for (const auto& [bone, number] : total_segmentator_bones()) {
    if (lower_case(bone) == lower_case(name) || lower_case(bone) == "vertebrae_" + lower_case(name)) return number;
    known.push_back(bone);
  }
  throw InputError(fmt::format("TotalSegmentator has no bone \"{}\"; {}", name, suggestion_for(name, known)));
}

}  // namespace rayfit
