#include "core/io/results/correction.h"

#include "core/io/text.h"

namespace rayfit {
namespace {

/// A lock holds the start's angles, and spares the couch those turns only if they are the plan's.
int freedom_of(Freedom freedom, const std::optional<Rigid>& start, const TreatmentSetUp& plan) {
  if (!start || degrees_between(*start, plan.room_from_volume()) > 1e-6) return 6;
  return freedom == Freedom::translation ? 3 : freedom == Freedom::translation_rz ? 4 : 6;
}

}  // namespace

std::string Correction::shown(std::size_t axis) const {
  const std::optional<double>& value = values[axis];
  return value ? fmt::format("{:+.1f}", rounded(*value, 1)) : "not fixed";
}

std::string Correction::summary() const {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < kCouchAxes.size(); ++i)
    parts.push_back(fmt::format("{} {}{}{}", kCouchAxes[i].name, shown(i), values[i] ? " " : "",
                                values[i] ? kCouchAxes[i].unit : ""));
  return fmt::format("{}, IEC 61217, {} axes: {}", is_trusted ? "couch" : "DO NOT APPLY, the match is doubtful; couch",
                     freedom, fmt::join(parts, ", "));
}

std::optional<Correction> correction_of(const Settings& settings, const LoadedCase& loaded, const Outcome& outcome,
                                        std::size_t object) {
  const ObjectOutcome& found = outcome.objects[object];
  if (!loaded.plan || found.verdict == Verdict::failed) return std::nullopt;
  const TreatmentSetUp& plan = *loaded.plan;
  const CouchCorrection couch = couch_correction(plan, found.world_from_volume);
  Correction correction{plan,
                        freedom_of(settings.freedom, loaded.scene.objects[object].start, plan),
                        found.verdict == Verdict::trusted,
                        {couch.shift_mm.x(), couch.shift_mm.y(), couch.shift_mm.z(), couch.yaw_degrees,
                         couch.pitch_degrees, couch.roll_degrees}};
  if (!found.evidence.depth_is_weak) return correction;
  // Depth may be tens of mm off, so it spoils every axis that is not all but across the beam.
  const Vec3 beam =
      rotation_from_angles({0, 0, -plan.couch_degrees - couch.yaw_degrees}) * outcome.views[0].camera.axis();
  for (int axis = 0; axis < 3; ++axis) {
    if (std::abs(beam[axis]) > kLeastParallaxSine) correction.values[axis].reset();
  }
  return correction;
}

}  // namespace rayfit
