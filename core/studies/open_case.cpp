#include "core/studies/open_case.h"

#include "core/case/case_file.h"
#include "core/case/case_json.h"
#include "core/devices/open_device.h"
#include "core/io/output.h"
#include "core/studies/track_run.h"

namespace rayfit {
namespace {

/// A pose decides the beam's side, as an initial one in the case would.
Camera facing(const Camera& camera, const Vec3& place) { return camera.depth(place) < 0 ? camera.reversed() : camera; }

std::vector<Rigid> rigid_poses(std::span<const Mat4> matrices) {
  std::vector<Rigid> poses;
  for (const Mat4& matrix : matrices)
    poses.push_back(at_place(fmt::format("pose {}", poses.size()), [&] { return checked_rigid(matrix); }));
  return poses;
}

}  // namespace

OpenCase::OpenCase(Case input, const std::string& device, std::vector<std::string> choices)
    : choices_(std::move(choices)) {
  const Stopwatch clock;
  device_ = open_device(device).device;
  engine_ = std::make_unique<Engine>(*device_);
  load(std::move(input));
  load_seconds_ = clock.seconds();
}

void OpenCase::load(Case input) {
  LoadedCase loaded = load_case(input, volumes_, input.is_sequence() ? std::optional(0) : std::nullopt);
  hashes_ = known_hashes_.of(input);
  loaded_ = std::move(loaded);
  input_ = std::move(input);
}

void OpenCase::set_views(std::vector<ViewEntry> views) {
  const Stopwatch clock;
  Case input = input_;
  input.views = std::move(views);
  input.as_written.clear();
  for (ObjectEntry& object : input.objects) object.landmarks.reset();  // they were seen in the old views
  load(std::move(input));
  load_seconds_ = clock.seconds();
}

std::vector<std::optional<Rigid>> OpenCase::poses_or_initial(std::span<const Mat4> matrices) const {
  const std::vector<Object>& objects = loaded_.scene.objects;
  if (!matrices.empty() && matrices.size() != objects.size())
    throw InputError(
        fmt::format("expected one pose for each of the {} objects, not {}", objects.size(), matrices.size()));
  const std::vector<Rigid> given = rigid_poses(matrices);
  std::vector<std::optional<Rigid>> poses(objects.size());
  for (std::size_t i = 0; i < objects.size(); ++i) poses[i] = given.empty() ? objects[i].initial_pose : given[i];
  return poses;
}

Image OpenCase::render(int view, std::span<const Mat4> poses) {
  const Scene& scene = loaded_.scene;
  if (view < 0 || view >= std::ssize(scene.views))
    throw InputError(fmt::format("there is no view {}: the {} views count from 0", view, scene.views.size()));
  if (scene.views[view].camera_kind == CameraKind::unknown) require_exact_cameras({&scene.views[view], 1}, "a DRR");
  const std::vector<std::optional<Rigid>> placed = poses_or_initial(poses);
  if (!std::ranges::all_of(placed, &std::optional<Rigid>::has_value))
    throw InputError("an object has no initial pose to draw it at");
  if (!renderer_) renderer_.emplace(*device_, scene.objects, Tissue::all);
  return renderer_->draw(facing(scene.views[view].camera, placed[0].value() * scene.objects[0].volume->centre()),
                         placed);
}

std::vector<double> OpenCase::score(const Json& settings, int object, std::span<const Mat4> poses, int level,
                                    const std::stop_token& stop) {
  return engine_->score(loaded_.scene, with_settings(input_, settings).settings, object, rigid_poses(poses), level,
                        stop);
}

std::pair<Outcome, std::string> OpenCase::run(const Json& settings, std::span<const Mat4> starts, Control control,
                                              const Path& folder, Exports exports) {
  if (input_.is_sequence()) refuse(input_.file, "it is a sequence: track it, or pick a \"frame\" in each view");
  LoadedCase loaded = loaded_;
  Case input = with_settings(input_, settings);
  const std::vector<std::optional<Rigid>> poses = poses_or_initial(starts);
  validate(input);
  if (const std::vector<Path> files = exports.files(input); !files.empty()) check_outputs(files, input_files(input));
  exports.check(loaded);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    loaded.scene.objects[i].initial_pose = poses[i];
    input.objects[i].start_at(starts[i]);
  }
  for (View& view : loaded.scene.views) {
    if (!starts.empty()) view.camera = facing(view.camera, poses[0].value() * loaded.scene.objects[0].volume->centre());
  }
  const Outcome outcome = engine_->run(loaded.scene, input.settings, std::move(control));
  const Result result{input, loaded, outcome, device_->name(), device_->description(), load_seconds_, hashes_};
  if (outcome.cancelled) exports.step_aside(input);
  exports.write(result, *engine_);
  return {outcome, format_json(result_json(result, folder))};
}

std::vector<TrackFrame> OpenCase::track(const Json& settings, const std::optional<TrackFiles>& files,
                                        const TrackControl& control, const std::optional<TrialEntry>& trial) {
  Case input = with_settings(input_, settings);
  input.trial = trial.value_or(input.trial);
  const auto engine = [this]() -> Engine& { return *engine_; };
  const auto frames_of = [](const Track& track) {
    std::vector<TrackFrame> all(track.frames);
    for (int i = 0; i < track.frames; ++i) all[i] = track.frame(i);
    return all;
  };
  if (files) {
    TrackRun run(input, files->folder, files->options, files->objects, volumes_);
    run.run(engine, control);
    for (const std::string& warning : run.loaded().warnings) loaded_.warn(warning);
    if (!run.track().is_stopped)
      run.outputs().write_movie(
          run.track(), [this]() -> Device& { return *device_; }, control.stop);
    return frames_of(run.track());
  }
  const LoadedCase loaded = load_case(input, volumes_, input.trial.first);
  const CaseFrames frames(input, loaded);
  const Schedule schedule = schedule_of(input, loaded, frames.frames(), {.range = frames.range()});
  TrackInMemory done;
  rayfit::track(schedule, frames, done, engine, control);
  const Track track = schedule.track(done);
  if (!track.is_stopped) {
    for (const std::string& warning : offset_warnings(track, input, loaded, frames, engine)) loaded_.warn(warning);
  }
  return frames_of(track);
}

}  // namespace rayfit
