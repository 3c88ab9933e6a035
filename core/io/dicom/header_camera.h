#pragma once

#include "core/geometry/rigs.h"
#include "core/io/calibration.h"
#include "core/io/dicom/dicom_file.h"

namespace rayfit {

/// The nominal camera of a C-arm. With no header, all must be given. Whatever is missing is asked for by name.
Calibration c_arm_calibration(const DicomFile* header, const CArmOverrides& given, const Detector& detector);

/// Whether the image is a CT's scout view.
bool is_localizer(const DicomFile* header);
/// A slot camera, in the frame of a localizer's header. With no such header, the image's directions must be given.
Calibration slot_calibration(const DicomFile* header, const SlotOverrides& given, const Detector& detector);

/// In the IEC 61217 fixed frame.
Calibration rt_image_calibration(const DicomFile& header, const Detector& detector);

}  // namespace rayfit
