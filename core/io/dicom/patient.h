#pragma once

#include <string>

namespace rayfit {

/// Hashes of a patient's ID and name, good only for telling whether two files share them. Each may be empty.
struct PatientKey {
  std::string id;
  std::string name;

  /// Names are spelled in many ways, so they count only where an ID is missing.
  [[nodiscard]] bool differs_from(const PatientKey& other) const {
    if (!id.empty() && !other.id.empty()) return id != other.id;
    return !name.empty() && !other.name.empty() && name != other.name;
  }
};

}  // namespace rayfit
