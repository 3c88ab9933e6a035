#pragma once

#include "core/geometry/rigid.h"
#include "core/io/files.h"

namespace rayfit {

class Outputs;

struct SpatialRegistration {
  std::vector<Path> ct_files;  ///< the registered frame is theirs
  std::vector<Path> images;    ///< the X-rays that are DICOM files
  std::string source_frame;    ///< a Frame of Reference UID; if it is empty, only the images name that frame
  Rigid ct_from_source = Rigid::Identity();
  bool is_trusted = false;
  bool is_by_hand = false;
};

/// Writes a DICOM Spatial Registration (PS3.3 A.39.1). It joins the CT's study, and so copies the patient's
/// identifiers.
void write_spatial_registration(Outputs& outputs, const Path& file, const SpatialRegistration& registration);

}  // namespace rayfit
