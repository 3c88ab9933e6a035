#include "core/workflow/register_job.h"

#include "core/image/survey.h"
#include "core/workflow/export_job.h"

namespace rayfit {
namespace {

void place_object(Inputs& inputs, std::size_t object, const Mat4& matrix) {
  inputs.loaded.scene.objects[object].initial_pose = checked_rigid(matrix);
  inputs.input.objects[object].set_initial_pose(matrix);
}

void set_initial_poses(Inputs& inputs, std::span<const Mat4> matrices) {
  Scene& scene = inputs.loaded.scene;
  const std::vector<Rigid> poses = poses_of_objects(matrices, scene);
  for (std::size_t i = 0; i < poses.size(); ++i) place_object(inputs, i, matrices[i]);
  for (View& view : scene.views) view.camera = facing(view.camera, poses[0], scene.objects[0]);
}

[[noreturn]] void refuse_some_objects(const Case& input) {
  refuse(Code::objects_with_free_cameras, input.file, "fitted cameras would move the objects that are left out");
}

/// Objects that are left out keep what the case's result has found of them, and are drawn in there.
std::vector<Standing> standings_of(Inputs& inputs, const RegisterRequest& request,
                                   const std::set<std::size_t>& chosen) {
  const std::vector<Object>& objects = inputs.loaded.scene.objects;
  const bool keeps_stored = chosen.size() < objects.size() && request.initial.empty();
  const std::optional<Outcome> stored = keeps_stored ? stored_outcome(inputs) : std::nullopt;
  if (stored && has_fitted_cameras(*stored, inputs.input.settings)) refuse_some_objects(inputs.input);
  std::vector<Standing> all;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    Standing& standing = all.emplace_back(Standing{unregistered(objects[i].name, objects[i].initial_pose)});
    standing.outcome.evidence.depth_is_weak = !where_views_cross(inputs.loaded.scene.views);
    if (request.stays_near) standing.centroid = survey_volume(*objects[i].volume, false).shape.centroid;
    if (!stored || chosen.contains(i) || stored->objects[i].verdict == Verdict::failed) continue;
    standing.outcome = stored->objects[i];
    place_object(inputs, i, standing.outcome.world_from_volume.matrix());
  }
  return all;
}

Scene scene_fitting(const Inputs& inputs, const std::set<std::size_t>& chosen) {
  Scene scene = inputs.loaded.scene;
  if (chosen.size() == scene.objects.size()) return scene;
  if (inputs.input.settings.refine_cameras || !std::ranges::all_of(scene.views, &View::is_calibrated))
    refuse_some_objects(inputs.input);
  for (std::size_t i = 0; i < scene.objects.size(); ++i) scene.objects[i].is_fixed = !chosen.contains(i);
  for (View& view : scene.views) view.may_be_nominal = false;
  return scene;
}

}  // namespace

std::vector<Rigid> rigid_poses(std::span<const Mat4> matrices) {
  std::vector<Rigid> poses;
  for (const Mat4& matrix : matrices)
    poses.push_back(at_place(fmt::format("pose {}", poses.size()), [&] { return checked_rigid(matrix); }));
  return poses;
}

std::vector<Rigid> poses_of_objects(std::span<const Mat4> matrices, const Scene& scene) {
  if (matrices.size() != scene.objects.size())
    throw InputError(
        fmt::format("expected one pose for each of the {} objects, not {}", scene.objects.size(), matrices.size()));
  return rigid_poses(matrices);
}

Camera facing(const Camera& camera, const Rigid& pose, const Object& object) {
  return camera.depth(pose * object.volume->centre()) < 0 ? camera.reversed() : camera;
}

Registered run_register_job(Inputs inputs, RegisterRequest request, Engine& engine) {
  Registered done{std::move(inputs), {}, engine.device().name(), engine.device().description()};
  const Case& input = done.input;
  if (input.is_sequence() && !done.loaded.readers.empty())
    refuse(Code::sequence_as_image, input.file, "it is a sequence");
  validate(input);
  done.loaded.heed(input.settings);
  const std::set<std::size_t> chosen = input.objects_named(request.objects);
  std::optional<ExportJob> exports;
  if (!request.exports.files(input).empty()) exports.emplace(request.exports, input, done.loaded);

  if (!request.initial.empty()) set_initial_poses(done, request.initial);
  if (request.before.empty() && (request.stays_near || chosen.size() < input.objects.size()))
    request.before = standings_of(done, request, chosen);
  for (std::size_t i = 0; i < request.before.size(); ++i) request.before[i].is_chosen = chosen.contains(i);

  const Scene scene = scene_fitting(done, chosen);
  done.outcome = naming(input.file, [&] { return engine.run(scene, input.settings, std::move(request.control)); });
  if (!has_fitted_cameras(done.outcome, input.settings)) {
    reconcile(done.outcome, request.before, !request.stays_near);
  } else if (request.stays_near) {
    done.notices.emplace_back("The cameras were fitted too, so no object could be kept near its initial pose.");
  }
  if (exports) std::ranges::move(exports->write(done.result(), engine), std::back_inserter(done.notices));
  return done;
}

}  // namespace rayfit
