#pragma once

#include <map>
#include <string_view>

#include "core/io/source.h"

namespace rayfit {

using LabelTable = std::multimap<std::string, int>;

/// The names that a map gives its own labels; empty if it gives none.
LabelTable label_table(const Source& map);

struct NamedLabel {
  int value = 0;
  bool is_assumed = false;  ///< the map names no label, so this is the number in TotalSegmentator 2's task "total"
};

/// The label that has a name such as "vertebrae_L4" or "L4", by the table in a NIfTI header, a 3D Slicer segmentation
/// or a DICOM Segmentation. Throws InputError if none has it, or several.
NamedLabel label_named(const Source& map, std::string_view name);

}  // namespace rayfit
