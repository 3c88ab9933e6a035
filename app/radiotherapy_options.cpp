#include "app/radiotherapy_options.h"

namespace rayfit::app {

void RadiotherapyOptions::declare(Options& options) {
  options.add("--plan", plan_, "An RT Plan, for the isocentre and a couch correction");
  options.add("--isocentre", isocentre_, "The isocentre in the CT, in LPS mm");
  options.add("--patient-position", position_, "How the patient lies, if no file says", names_of<PatientPosition>());
  options.add("--structures", structures_, "An RT Structure Set or a DICOM Segmentation");
  options.add("--contour", contours_, "A structure to draw on the overlays, in place of the targets; repeat for more");
  options.add("--match", match_, "The structure to match on, in place of the whole CT");
  options.add("--margin-mm", margin_mm_, "Around that structure; 10 by default", 0, 200);
  options.add("--couch-axes", couch_axes_, "How many axes the couch has: 3, 4 or, by default, 6", 3, 6);
  options.add("--tolerance-mm", tolerance_mm_, "For each translation of the couch; 2 by default", 1e-3, 1e3);
  options.add("--tolerance-degrees", tolerance_degrees_, "For each rotation of the couch; 1 by default", 1e-3, 180);
}

void RadiotherapyOptions::apply(Case& input) const {
  if (plan_.empty() && isocentre_.empty() && position_.empty() && structures_.empty() && contours_.empty() &&
      match_.empty() && !margin_mm_ && !couch_axes_ && !tolerance_mm_ && !tolerance_degrees_)
    return;
  if (!isocentre_.empty() && isocentre_.size() != 3)
    throw InputError("--isocentre needs three numbers, as in 0,-150.5,20");
  RadiotherapyEntry entry = input.radiotherapy.value_or(RadiotherapyEntry{});
  if (!plan_.empty()) entry.plan = plan_;
  if (!isocentre_.empty()) entry.isocentre_mm = Vec3(isocentre_.data());
  if (!position_.empty()) entry.position = from_name<PatientPosition>(position_);
  if (!structures_.empty()) entry.structures = structures_;
  if (!contours_.empty()) entry.contours = contours_;
  if (!match_.empty()) entry.match = match_;
  entry.margin_mm = margin_mm_.value_or(entry.margin_mm);
  entry.couch_axes = couch_axes_.value_or(entry.couch_axes);
  entry.tolerance_mm = tolerance_mm_.value_or(entry.tolerance_mm);
  entry.tolerance_degrees = tolerance_degrees_.value_or(entry.tolerance_degrees);
  input.radiotherapy = entry;
}

}  // namespace rayfit::app
