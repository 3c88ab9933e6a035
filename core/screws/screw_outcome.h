#pragma once

#include "core/screws/breach.h"
#include "core/verdict/verdict.h"

namespace rayfit {

/// How a screw differs from its plan.
struct PlanDeviation {
  double entry_mm = 0;  ///< from the planned entry to the screw's axis
  double tip_mm = 0;
  double degrees = 0;
};

/// Where a screw was found.
struct PlacedScrew {
  Segment path;         ///< in the volume, from where it enters the bone to its tip
  Segment shaft;        ///< in the volume, from under its head
  Segment world_shaft;  ///< where the X-rays show that
  // Each holds 95% of the errors, the bone's included.
  double entry_radius_mm = 0;  ///< across the axis
  double tip_radius_mm = 0;
  double direction_degrees = 0;
  bool depth_is_weak = false;  ///< only one beam shows the tip, and all of these are across it
  double match = 0;            ///< the correlation of its outline with the X-rays
  double rival_mm = 0;         ///< to the farthest other place that fits about as well; the radii hold it
  std::optional<PlanDeviation> from_plan;
  std::optional<Breach> breach;  ///< none if depth is weak, or the tip lies beyond the CT
  bool is_cut_off = false;       ///< then the shafts begin at the edge of what was matched
};

struct ScrewOutcome : Judgement {
  std::string name;
  double diameter_mm = 0;
  std::optional<PlacedScrew> placed;  ///< none if it was not found

  /// Such as "grade B (A to C possible): it leaves the bone by 1.2 mm ...". Empty if it was not found.
  [[nodiscard]] std::string grade_in_words() const;
  /// The verdict's reasons are left out.
  [[nodiscard]] std::vector<std::string> lines() const;
};

/// `bone` is the worse verdict of the bone at its two ends.
Judgement judge_screw(const Screw& screw, const PlacedScrew& placed, Verdict bone, double max_error_mm);

}  // namespace rayfit
