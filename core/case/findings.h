#pragma once

#include <algorithm>

#include "core/evidence/reasons.h"
#include "core/io/dicom/dicom_file.h"
#include "core/io/files.h"

namespace rayfit {

/// What reading a case has to tell the user.
struct Findings {
  std::vector<std::string> assumptions;  ///< ordinary ones, where the inputs are silent
  Warnings warnings;
  std::vector<Reason> doubts;  ///< each is among the warnings too

  /// Each DICOM file that was read, by its name, but for the other slices of a CT.
  std::vector<std::pair<std::string, PatientKey>> patients;

  void meet(const DicomFile& file) { patients.emplace_back(file.path().filename().string(), file.patient()); }

  void warn(const Diagnostic& warning) {
    if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
  }
  /// For inputs that contradict each other so that no pose can be trusted.
  void doubt(const Diagnostic& conflict) {
    if (std::ranges::count(warnings, conflict) == 0) doubts.push_back({ReasonCode::inputs_conflict, conflict.text()});
    warn(conflict);
  }
};

}  // namespace rayfit
