#include "core/workflow/studies/samples.h"

#include "core/case/case_file.h"
#include "core/geometry/rigs.h"
#include "core/io/output.h"
#include "core/io/sample.h"
#include "core/workflow/studies/simulated_case.h"

namespace rayfit {
namespace {

/// The left one of the lower pair lies `drop_mm` too low.
std::map<std::string, Vec3> pedicle_paths(double drop_mm) {
  return {{"L2 left:entry", {13, 52, 31}},          {"L2 left:tip", {10, 14, 32}},
          {"L2 right:entry", {-12, 52, 31}},        {"L2 right:tip", {-9, 14, 32}},
          {"L3 left:entry", {13, 51, 2 - drop_mm}}, {"L3 left:tip", {10, 13, 3 - drop_mm}},
          {"L3 right:entry", {-13, 51, 2}},         {"L3 right:tip", {-10, 13, 3}}};
}

/// Puts the cameras into a treatment room, in which the patient lies a little off the plan.
void make_treatment(Case& input) {
  const TreatmentSetUp plan;
  const Rigid off_plan = motion_about(Vec3::Zero(), rotation_from_angles({0.6, -0.4, 1.4}), {3.2, -1.1, 1.6});
  ObjectEntry& patient = input.objects[0];
  const Mat4 world_from_room =
      std::get<Mat4>(patient.truth.value()) * (off_plan * plan.room_from_volume()).inverse().matrix();
  for (ViewEntry& view : input.views) std::get<ProjectionMatrix>(view.camera).pixel_from_world *= world_from_room;
  patient.initial.reset();
  patient.truth.reset();
  input.radiotherapy = {.isocentre_mm = plan.isocentre, .position = plan.position, .couch_degrees = 0};
}

}  // namespace

Path sample_in(const Path& folder, Sample sample, Device& device, const std::stop_token& stop) {
  constexpr double kScrewMm = 4.5;
  if (sample == Sample::c_arm) return sample_case();
  const Path own = folder / std::array{"c-arm", "screws", "kv-pair", "knee"}[static_cast<int>(sample)];
  Path file = own / "sample.json";
  if (exists(file)) return file;
  SimulationRecipe recipe{.phantom = "pelvis", .angles_degrees = {0, 90}};
  if (sample == Sample::knee) recipe = {.phantom = "knee", .start_mm = 0, .motion = {.frames = 30}};
  if (sample == Sample::screws) {
    recipe = {.phantom = "spine",
              .angles_degrees = {-30, 20, 80},
              .pixels = 512,
              .field_mm = 180,
              .screws = pedicle_paths(6),
              .screw_diameter_mm = kScrewMm};
  }
  Warnings warnings;
  if (!write_simulated_case(device, recipe, own, warnings, [&](int) { return !stop.stop_requested(); })) return {};
  Case input = read_case(own / "case.json");
  if (sample == Sample::screws) input.objects[0].screws = {{.diameter_mm = kScrewMm, .plan = pedicle_paths(0)}};
  if (sample == Sample::kv_pair) make_treatment(input);
  Outputs outputs("sample");
  outputs.write(file, format_case(input, own));
  static_cast<void>(outputs.commit("sample"));
  return file;
}

}  // namespace rayfit
