#pragma once

#include "core/case/findings.h"
#include "core/case/objects.h"
#include "core/case/views.h"
#include "core/geometry/rigs.h"

namespace rayfit {

/// What the plan and the RT Images say beside the set-up. A text that they do not give is empty.
struct TreatmentRecord {
  std::string plan_label;
  std::string plan_date;
  std::vector<std::string> image_dates;           ///< by view
  std::array<std::optional<double>, 6> readouts;  ///< of the couch at the last image, in the order of a correction
  std::string image_frame;                        ///< the RT Images' own frame of reference
  std::optional<Vec3> isocentre_in_image_frame;
  std::string machine;
};

struct Treatment {
  TreatmentSetUp set_up;
  /// Empty if the set-up is the plan's. Otherwise it is good only for an initial pose, and this says what was assumed.
  Diagnostic assumption;
  TreatmentRecord record;
};

/// The planned set-up, from the case's `radiotherapy`, its RT Plan, the RT Images and the CT, in that order.
/// Wherever two of them state the same thing, they are compared. Refuses a plan that was made on another scan.
Treatment read_treatment(const RadiotherapyEntry& given, const ObjectVolume& volume,
                         const std::vector<LoadedView>& views, Findings& findings);

/// As an RT Image or a plan names it; empty if it does not.
std::string machine_of(const DicomFile& file);

/// Where the couch slid between RT Images, moves their cameras along with the patient to its last position.
void follow_couch(std::vector<LoadedView>& views, Findings& findings);

}  // namespace rayfit
