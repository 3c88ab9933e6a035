#pragma once

#include "core/geometry/rigs.h"
#include "core/io/calibration.h"
#include "core/io/dicom/dicom_file.h"

namespace rayfit {

/// The nominal camera of a C-arm. With no header, all must be given. Whatever is missing is asked for by name.
Calibration c_arm_calibration(const DicomFile* header, const CArmOverrides& given, const Detector& detector);

/// In the IEC 61217 fixed frame.
Calibration rt_image_calibration(const DicomFile& header, const Detector& detector);

}  // namespace rayfit
