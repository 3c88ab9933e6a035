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
  bool is_by_hand = false;
  std::array<std::optional<double>, 6> values;  ///< by `kCouchAxes`; none for an axis that the views do not fix

  Vec3 across_beam_mm =
      Vec3::Zero();  ///< with one view, the shift less its part along the beam, and less any expected one

  std::optional<Vec6> half_widths;   ///< of 95% intervals
  std::optional<Vec3> left_degrees;  ///< the yaw, pitch and roll that a couch of fewer axes leaves
  std::array<std::optional<double>, 6> new_readouts;
  double tolerance_mm = 0;
  double tolerance_degrees = 0;
  std::string imaged;  ///< the last image's date and time
  std::string machine;
  std::optional<Vec6> expected;  ///< of a phantom; the tolerances are about it
  std::optional<Vec6> of_bone;   ///< beside a match on markers, if the bone was matched on every axis

  [[nodiscard]] double tolerance(std::size_t axis) const { return axis < 3 ? tolerance_mm : tolerance_degrees; }
  /// How far the set-up is off before any correction. Of an axis that is not fixed, only what is seen across the beam.
  [[nodiscard]] double offset(std::size_t axis) const;
  /// Whether the set-up, before any correction, is off by more than the tolerance on an axis.
  [[nodiscard]] bool exceeds(std::size_t axis, double margin = 0) const;
  /// None if the match is doubtful, or no value exceeds the tolerance but an axis is not fixed or its interval does.
  [[nodiscard]] std::optional<bool> is_within_tolerance() const;
  /// Such as "+1.2", or "not fixed". A doubtful value stands in brackets.
  [[nodiscard]] std::string shown(std::size_t axis) const;
  /// One sentence on what to do.
  [[nodiscard]] std::string conclusion() const;
  /// That and the values, for a person.
  [[nodiscard]] std::vector<std::string> lines() const;
};

/// None without a plan or a match.
std::optional<Correction> correction_of(const Case& input, const LoadedCase& loaded, const Outcome& outcome,
                                        std::size_t object);

}  // namespace rayfit
