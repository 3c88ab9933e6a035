#pragma once

#include "core/case/findings.h"
#include "core/case/objects.h"
#include "core/case/views.h"
#include "core/geometry/rigs.h"

namespace rayfit {

struct Treatment {
  TreatmentSetUp set_up;
  /// Empty if the set-up is the plan's. Otherwise it is good only for a start, and this says what was assumed.
  std::string assumption;
};

/// The planned set-up, from the case's `radiotherapy`, its RT Plan, the RT Images and the CT, in that order.
/// Wherever two of them state the same thing, they are compared. Refuses a plan that was made on another scan.
Treatment read_treatment(const RadiotherapyEntry& given, const ObjectVolume& volume,
                         const std::vector<LoadedView>& views, Findings& findings);

}  // namespace rayfit
