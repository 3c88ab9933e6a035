#pragma once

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
/// Refuses a plan or an image whose isocentre is in another frame of reference than the CT.
Treatment read_treatment(const RadiotherapyEntry& given, const ObjectVolume& volume,
                         const std::vector<LoadedView>& views);

}  // namespace rayfit
