#include "core/case/couch_correction.h"

#include "core/io/text.h"

namespace rayfit {
namespace {

/// A lock holds the initial angles, and spares the couch those rotations only if they are the plan's.
int freedom_of(Freedom freedom, const std::optional<Rigid>& initial, const TreatmentSetUp& plan) {
  if (!initial || degrees_between(*initial, plan.room_from_volume()) > 1e-6) return 6;
  return freedom == Freedom::translation ? 3 : freedom == Freedom::translation_rz ? 4 : 6;
}

Vec6 half_widths_of(const TreatmentSetUp& plan, const Rigid& pose, int axes, const Uncertainty& uncertainty) {
  constexpr double kStep = 1e-5;
  const Vec6 values = couch_correction(plan, pose, axes).values();
  Mat6 by_steps;
  for (int i = 0; i < 6; ++i)
    by_steps.col(i) =
        (couch_correction(plan, motion_about(uncertainty.centre, Vec6(kStep * Vec6::Unit(i))) * pose, axes).values() -
         values) /
        kStep;
  return by_steps.lazyProduct(uncertainty.steps).cwiseProduct(by_steps).rowwise().sum().cwiseMax(0).cwiseSqrt();
}

}  // namespace

double Correction::offset(std::size_t axis) const {
  const int i = static_cast<int>(axis);
  const std::optional<double>& value = values[axis];
  if (!value) return axis < 3 ? std::abs(across_beam_mm[i]) : 0;
  return std::abs(*value + (axis < 3 ? 0 : left_degrees.value_or(Vec3::Zero())[i - 3]) -
                  expected.value_or(Vec6::Zero())[i]);
}

bool Correction::exceeds(std::size_t axis, double margin) const { return offset(axis) + margin > tolerance(axis); }

std::optional<bool> Correction::is_within_tolerance() const {
  if (!is_trusted) return std::nullopt;
  for (std::size_t axis = 0; axis < values.size(); ++axis) {
    if (exceeds(axis)) return false;
  }
  for (std::size_t axis = 0; axis < values.size(); ++axis) {
    if (!values[axis] || (half_widths && exceeds(axis, (*half_widths)[static_cast<int>(axis)]))) return std::nullopt;
  }
  return true;
}

std::string Correction::shown(std::size_t axis) const {
  const std::optional<double>& value = values[axis];
  if (!value) return "not fixed";
  const std::string number = fmt::format("{:+.1f}", rounded(*value, 1));
  return is_trusted ? number : fmt::format("({}?)", number);
}

std::string Correction::conclusion() const {
  if (is_by_hand) return "MATCHED BY HAND: rayfit has not checked it.";
  if (!is_trusted) return "DO NOT APPLY: the match is doubtful.";
  const std::optional<bool> is_within = is_within_tolerance();
  const std::string limits = fmt::format("the tolerance of {:g} mm and {:g}°{}", tolerance_mm, tolerance_degrees,
                                         expected ? " about the expected correction" : "");
  bool reaches_past = false;
  for (int axis = 0; half_widths && axis < 6; ++axis)
    reaches_past |= values[axis] && exceeds(axis, (*half_widths)[axis]);
  if (!is_within && reaches_past)
    return fmt::format("The images cannot tell whether the set-up is within {}: an interval reaches past it.", limits);
  if (!is_within) return fmt::format("What the images fix is within {}, but they do not fix every axis.", limits);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (!values[axis] && exceeds(axis))
      return fmt::format("The set-up is OUTSIDE {}: it is {:.1f} mm off across the beam.", limits,
                         across_beam_mm.norm());
  }
  return fmt::format("The set-up is {} {}.", *is_within ? "within" : "OUTSIDE", limits);
}

std::vector<std::string> Correction::lines() const {
  std::vector<std::string> lines{fmt::format("Couch correction, IEC 61217, {} axes. {}", freedom, conclusion())};
  for (int i = 0; i < 6; ++i) {
    std::string line = fmt::format("{:<13}", kCouchAxes[i].name);
    const double left = i < 3 || !left_degrees ? 0 : rounded((*left_degrees)[i - 3], 1);
    if (i >= freedom && left_degrees)
      lines.push_back(line + fmt::format("cannot be made; {:+.1f} degrees are left", left));
    if (i >= freedom) continue;
    line += values[i] ? fmt::format("{:>6}", shown(i)) : shown(i);
    if (values[i] && half_widths) line += fmt::format(" ± {:.2f}", (*half_widths)[i]);
    if (values[i]) line += fmt::format(" {}", kCouchAxes[i].unit);
    if (expected) line += fmt::format("; expected {:+.1f}", rounded((*expected)[i], 1));
    if (of_bone) line += fmt::format("; on the bone {:+.1f}", rounded((*of_bone)[i], 1));
    lines.push_back(line);
  }
  return lines;
}

std::optional<Correction> correction_of(const Case& input, const LoadedCase& loaded, const Outcome& outcome,
                                        std::size_t object) {
  const ObjectOutcome& found = outcome.objects[object];
  if (!loaded.plan || found.verdict == Verdict::failed) return std::nullopt;
  const TreatmentSetUp& plan = *loaded.plan;
  const RadiotherapyEntry entry = input.radiotherapy.value_or(RadiotherapyEntry{});
  const int fitted = freedom_of(input.settings.freedom, loaded.scene.objects[object].initial_pose, plan);
  const int axes = std::min(fitted, entry.couch_axes);
  const CouchCorrection couch = couch_correction(plan, found.world_from_volume, axes);
  Correction correction{.plan = plan,
                        .freedom = axes,
                        .is_trusted = found.verdict == Verdict::trusted,
                        .is_by_hand = found.has(ReasonCode::by_hand),
                        .left_degrees = axes < fitted ? std::optional(couch.left_degrees) : std::nullopt,
                        .tolerance_mm = entry.tolerance_mm,
                        .tolerance_degrees = entry.tolerance_degrees,
                        .machine = loaded.record.machine,
                        .expected = entry.expected};
  const std::optional<BonyMatch> bone =
      found.evidence.rests_on_markers() ? found.evidence.markers.value().bone : std::nullopt;
  if (bone && bone->is_sound && !found.evidence.depth_is_weak)
    correction.of_bone = couch_correction(plan, bone->world_from_volume, axes).values();
  if (const auto& uncertainty = found.evidence.uncertainty; uncertainty && !uncertainty->steps.isZero(0)) {
    correction.half_widths = half_widths_of(plan, found.world_from_volume, axes, *uncertainty);
    // The rotations that the couch cannot make are held against the tolerance too.
    correction.half_widths->tail(6 - axes) =
        half_widths_of(plan, found.world_from_volume, fitted, *uncertainty).tail(6 - axes);
  }
  for (const std::string& date : loaded.record.image_dates) correction.imaged = std::max(correction.imaged, date);

  // Depth may be tens of mm off, so it spoils every axis that is not all but across the beam.
  const Mat3 couch_from_room = rotation_from_angles({0, 0, -plan.couch_degrees - couch.yaw_degrees});
  const Camera& camera = outcome.views[0].camera;
  const Vec3 beam = couch_from_room * camera.axis();
  const Vec3 ray = couch_from_room * camera.ray_to(Vec3::Zero()).normalized();
  const Vec3 shift = (couch.values() - entry.expected.value_or(Vec6::Zero())).head<3>();
  if (found.evidence.depth_is_weak) correction.across_beam_mm = shift - shift.dot(ray) * ray;
  for (int axis = 0; axis < 6; ++axis) {
    if (axis < 3 && found.evidence.depth_is_weak && std::abs(beam[axis]) > kLeastParallaxSine) continue;
    // Too few markers, or a row of them, leave a rotation as it was assumed.
    constexpr double kWidestDegrees = 6;
    if (axis >= 3 && found.evidence.rests_on_markers() && correction.half_widths.value()[axis] > kWidestDegrees)
      continue;
    const double value = correction.values[axis].emplace(couch.values()[axis]);
    if (const std::optional<double>& readout = loaded.record.readouts[axis]; readout && correction.is_trusted)
      correction.new_readouts[axis] = axis < 3 ? *readout + value : std::remainder(*readout + value - 180, 360) + 180;
  }
  return correction;
}

}  // namespace rayfit
