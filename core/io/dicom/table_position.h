#pragma once

#include "core/io/calibration.h"
#include "core/io/dicom/dicom_file.h"

namespace rayfit {

/// Where the patient's table stood at a frame of an X-ray, as far as its header says.
TablePosition table_position(const DicomFile& header, int frame);

}  // namespace rayfit
