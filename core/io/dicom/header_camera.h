#pragma once

#include "core/io/calibration.h"
#include "core/io/dicom/dicom_file.h"

namespace rayfit {

/// Numbers that a case gives in place of a header's.
struct CArmOverrides {
  std::optional<double> primary_degrees;
  std::optional<double> secondary_degrees;
  std::optional<double> source_to_detector_mm;
  std::optional<double> source_to_isocentre_mm;
};

/// The nominal camera of a C-arm. With no header, all must be given. Whatever is missing is asked for by name.
Calibration c_arm_calibration(const DicomFile* header, const CArmOverrides& given, const Detector& detector);

/// The nominal camera of an RT Image, or else of a C-arm.
Calibration header_calibration(const DicomFile& header, const Detector& detector);

}  // namespace rayfit
