#pragma once

#include <map>

#include "core/base/diagnostic.h"
#include "core/evidence/reasons.h"

namespace rayfit {

/// What a front tells its users to do about a diagnostic or a verdict's reason. Each is a clause in the imperative, and
/// a format string for the diagnostic's arguments. A code that is left out has no remedy beyond its cause.
struct Remedies {
  std::map<Code, const char*> of_diagnostics;
  std::map<ReasonCode, const char*> of_reasons;

  /// These, with others in the place of some.
  [[nodiscard]] Remedies with(Remedies others) const;

  /// As a sentence; empty if there is none.
  [[nodiscard]] std::string remedy(ReasonCode code) const;

  /// The whole message: its text, and then the remedy.
  [[nodiscard]] std::string worded(const Diagnostic& diagnostic) const;
  [[nodiscard]] std::string worded(const Reason& reason) const;
  [[nodiscard]] std::vector<std::string> worded(const Warnings& warnings) const;
};

/// In the keys of a case, which files, Python and C++ share.
const Remedies& remedies_in_keys();

}  // namespace rayfit
