#pragma once

#include "core/case/loaded_case.h"
#include "core/registration/outcome.h"

namespace rayfit {

struct CouchAxis {
  const char* name;
  const char* unit;
};

inline constexpr std::array<CouchAxis, 6> kCouchAxes{{{"lateral", "mm"},
                                                      {"longitudinal", "mm"},
                                                      {"vertical", "mm"},
                                                      {"yaw", "degrees"},
                                                      {"pitch", "degrees"},
                                                      {"roll", "degrees"}}};

inline constexpr const char* kCouchConvention =
    "the motion that takes the patient to the plan: Rz(yaw) T(shift) Rx(pitch) Ry(roll) about the isocentre, "
    "right-handed, so the shift is along the couch's axes once it has turned";

/// A couch correction, as far as the views support it.
struct Correction {
  TreatmentSetUp plan;
  int freedom = 6;
  bool is_trusted = false;
  std::array<std::optional<double>, 6> values;  ///< by `kCouchAxes`; none for an axis that the views do not fix

  /// Such as "+1.2", or "not fixed".
  [[nodiscard]] std::string shown(std::size_t axis) const;
  /// One line for a person.
  [[nodiscard]] std::string summary() const;
};

/// None without a plan or a match.
std::optional<Correction> correction_of(const Settings& settings, const LoadedCase& loaded, const Outcome& outcome,
                                        std::size_t object);

}  // namespace rayfit
