#pragma once

#include <algorithm>

#include "core/evidence/reasons.h"
#include "core/io/files.h"

namespace rayfit {

/// What reading a case has to tell the user.
struct Findings {
  std::vector<std::string> assumptions;  ///< ordinary ones, where the inputs are silent
  Warnings warnings;
  std::vector<Reason> doubts;  ///< each is among the warnings too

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
