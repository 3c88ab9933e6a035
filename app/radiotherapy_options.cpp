#include "app/radiotherapy_options.h"

namespace rayfit::app {

void RadiotherapyOptions::declare(Options& options, bool with_tolerances) {
  options.add("--plan", plan_, "An RT Plan, for the isocentre and a couch correction");
  options.add("--isocentre", isocentre_, "The isocentre in the CT, in LPS mm");
  options.add("--patient-position", position_, "How the patient lies, if no file says", names_of<PatientPosition>());
  options.add("--structures", structures_, "An RT Structure Set or a DICOM Segmentation");
  options.add("--contour", contours_, "A structure to draw on the overlays, in place of the targets; repeat for more");
  options.add("--match", match_, "The structure to match on, in place of the whole CT");
  options.add("--margin-mm", margin_mm_, "Around that structure; 10 by default", 0, 200);
  options.add("--markers", markers_,
              "Seeds or beads: a file of points, find for all that the CT shows, or none; a treatment follows those in "
              "its target");
  options.add("--marker-mm", marker_mm_, "Their diameter, and any length; 1,3 by default in a treatment, and else 1");
  options.add("--expected", expected_,
              "The correction that a phantom should need: three shifts in mm, and any yaw, pitch and roll");
  if (!with_tolerances) return;
  options.flag("--simultaneous", is_simultaneous_, "Take more than two images as of one moment, whatever their times");
  options.add("--couch-axes", couch_axes_, "How many axes the couch has: 3, 4 or, by default, 6", 3, 6);
  options.add("--tolerance-mm", tolerance_mm_, "For each translation of the couch; 2 by default", 1e-3, 1e3);
  options.add("--tolerance-degrees", tolerance_degrees_, "For each rotation of the couch; 1 by default", 1e-3, 180);
}

void RadiotherapyOptions::apply_markers(Case& input) const {
  if (markers_.empty() && marker_mm_.empty()) return;
  if (marker_mm_.size() > 2 || (markers_ == "none" && !marker_mm_.empty()))
    throw InputError("--marker-mm needs a diameter, or a diameter and a length as in 1,3, of markers that are used");
  if (input.objects.size() > 1 && markers_ != "find" && markers_ != "none" && !markers_.empty())
    throw InputError(R"(with several objects, give each its own "markers" in the case)");
  for (ObjectEntry& object : input.objects) {
    if (markers_.empty() && !object.markers && input.objects.size() > 1) continue;
    MarkersEntry& entry = object.markers ? *object.markers : object.markers.emplace();
    entry.are_left_out = markers_ == "none";
    if (!markers_.empty())
      entry.points = markers_ == "find" || markers_ == "none"
                         ? std::nullopt
                         : std::optional<PointsEntry<Vec3>>(Source(Path(markers_)));
    if (!marker_mm_.empty())
      std::tie(entry.diameter_mm, entry.length_mm) = std::pair(marker_mm_.front(), marker_mm_.back());
  }
}

void RadiotherapyOptions::apply(Case& input) const {
  apply_markers(input);
  if (expected_.empty() && !is_simultaneous_ && plan_.empty() && isocentre_.empty() && position_.empty() &&
      structures_.empty() && contours_.empty() && match_.empty() && !margin_mm_ && !couch_axes_ && !tolerance_mm_ &&
      !tolerance_degrees_)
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
  if (!expected_.empty() && expected_.size() != 3 && expected_.size() != 6)
    throw InputError("--expected needs three or six numbers, as in 10,-14,12");
  if (!expected_.empty()) std::ranges::copy(expected_, entry.expected.emplace(Vec6::Zero()).begin());
  entry.is_simultaneous |= is_simultaneous_;
  input.radiotherapy = entry;
}

void ExportOptions::declare(Options& options, bool with_tolerances) {
  options.add("--volume", volume_, "The CT, if the export does not hold it");
  options.add("--series", series_, "Which series of the CT's folder");
  radiotherapy_.declare(options, with_tolerances);
}

Case ExportOptions::common() const {
  Case common{.objects = {{.volume = volume_, .options = {.series = series_}}}};
  radiotherapy_.apply(common);
  return common;
}

}  // namespace rayfit::app
