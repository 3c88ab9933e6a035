#pragma once

#include <string_view>

#include "core/io/source.h"

namespace rayfit {

struct NamedLabel {
  int value = 0;
  bool is_assumed = false;  ///< the map names no label, so this is the number in TotalSegmentator 2's task "total"
};

/// The label that has a name such as "vertebrae_L4" or "L4", by the table in a NIfTI header, a 3D Slicer segmentation
/// or a DICOM Segmentation. Throws InputError if none has it, or several.
NamedLabel label_named(const Source& map, std::string_view name);

}  // namespace rayfit
