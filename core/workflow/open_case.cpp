#include "core/workflow/open_case.h"

#include "core/base/stopwatch.h"
#include "core/case/case_json.h"
#include "core/devices/open_device.h"

namespace rayfit {

OpenCase::OpenCase(Case input, const std::string& device, std::vector<std::string> choices)
    : choices_(std::move(choices)) {
  const Stopwatch clock;
  device_ = open_device(device).device;
  engine_ = std::make_unique<Engine>(*device_);
  load(std::move(input));
  if (const std::optional<Outcome> stored =
          changed_inputs(inputs_.input, inputs_.hashes) ? std::nullopt : stored_outcome(inputs_))
    take_cameras_of(*stored, inputs_.input.settings);
  inputs_.seconds = clock.seconds();
}

void OpenCase::load(Case input) {
  const std::optional<int> frame = input.is_sequence() ? std::optional(0) : std::nullopt;
  inputs_ = read_inputs(std::move(input), cache_, frame);
  fitted_views_.clear();
}

void OpenCase::take_cameras_of(const Outcome& outcome, const Settings& settings) {
  fitted_views_.clear();
  const std::vector<View>& views = loaded().scene.views;
  const auto fits_rays = [](const View& view) { return view.fits_distortion || view.fits_slot(); };
  if (!has_fitted_cameras(outcome, settings) && std::ranges::none_of(views, fits_rays)) return;
  for (std::size_t i = 0; i < views.size(); ++i) {
    View& view = fitted_views_.emplace_back(as_used(views[i], outcome.views[i]));
    view.camera_kind = CameraKind::exact;
    view.fits_distortion = false;
  }
}

const View& OpenCase::view(int index) const {
  const std::vector<View>& views = fitted_views_.empty() ? loaded().scene.views : fitted_views_;
  if (index < 0 || index >= std::ssize(views))
    throw InputError(fmt::format("there is no view {}: the {} views count from 0", index, views.size()));
  return views[index];
}

void OpenCase::set_views(std::vector<ViewEntry> views) {
  Case input = inputs_.input;
  input.views = std::move(views);
  input.as_written.clear();
  input.recorded.reset();
  for (ObjectEntry& object : input.objects) {
    // These were seen in the old views.
    object.landmarks.reset();
    for (ScrewEntry& screw : object.screws) screw.clicks.clear();
  }
  load(std::move(input));
}

std::pair<Camera, std::vector<std::optional<Rigid>>> OpenCase::scene_to_draw(int view,
                                                                             std::span<const Mat4> poses) const {
  const Scene& scene = loaded().scene;
  const View& fitted = this->view(view);
  const View& seen = poses.empty() ? scene.views[view] : fitted;
  if (seen.camera_kind == CameraKind::unknown) require_exact_cameras({&seen, 1}, "a DRR");
  std::vector<std::optional<Rigid>> placed;
  if (poses.empty()) {
    std::ranges::transform(scene.objects, std::back_inserter(placed), &Object::initial_pose);
  } else {
    std::ranges::copy(poses_of_objects(poses, scene), std::back_inserter(placed));
  }
  if (!std::ranges::all_of(placed, &std::optional<Rigid>::has_value))
    throw InputError("an object has no initial pose to draw it at");
  return {facing(seen.camera, placed[0].value(), scene.objects[0]), placed};
}

Image OpenCase::render(int view, std::span<const Mat4> poses) {
  const auto [camera, placed] = scene_to_draw(view, poses);
  if (!renderer_) renderer_.emplace(*device_, loaded().scene.objects, Tissue::all);
  return renderer_->draw(camera, placed);
}

std::vector<Image> OpenCase::render_labels(int view, std::span<const Mat4> poses, Measure measure) {
  const auto [camera, placed] = scene_to_draw(view, poses);
  if (!label_renderer_) label_renderer_.emplace(*device_, loaded(), Tissue::all);
  return label_renderer_->draw(camera, placed, measure);
}

std::vector<double> OpenCase::score(const Json& settings, int object, std::span<const Mat4> poses, int level,
                                    const std::stop_token& stop) {
  Scene scene = loaded().scene;
  if (!fitted_views_.empty()) scene.views = fitted_views_;
  return engine_->score(scene, with_settings(input(), settings).settings, object, rigid_poses(poses), level, stop);
}

Registered OpenCase::run(const Json& settings, RegisterRequest request) {
  Inputs inputs = inputs_;
  inputs.input = with_settings(std::move(inputs.input), settings);
  Registered done = run_register_job(std::move(inputs), std::move(request), *engine_);
  take_cameras_of(done.outcome, done.input.settings);
  return done;
}

Json OpenCase::locate(const Json& result, const Path& folder, const LocationRequest& request) {
  return rayfit::locate(result, folder / "the result", request, cache_.hashes);
}

Case OpenCase::within(const Range& range) const {
  Case part = input();
  part.trial.first = range.first.value_or(part.trial.first);
  if (range.last) part.trial.last = range.last;
  return part;
}

OpenCase::Tracked OpenCase::track(const Json& settings, const Range& range, TrackRequest request,
                                  const TrackControl& control) {
  const Case asked = with_settings(within(range), settings);
  const bool has_folder = !request.folder.empty();
  TrackJob job(asked, std::move(request), cache_.volumes);
  Tracked done{{}, job.loaded().warnings};
  std::erase_if(done.warnings,
                [&](const Diagnostic& warning) { return std::ranges::count(loaded().warnings, warning) > 0; });
  TrackJob::Summary summary = job.run([this]() -> Engine& { return *engine_; }, control);
  const Track track = job.track();
  if (!has_folder) {
    summary.measures = measures_of(track, job.frames(), asked, job.loaded());
    std::ranges::copy(summary.measures.warnings, std::back_inserter(summary.warnings));
  }
  std::ranges::move(summary.warnings, std::back_inserter(done.warnings));
  done.curves = std::move(summary.measures.curves);
  for (int index = 0; index < track.frames; ++index) done.frames.push_back(track.frame(index));
  return done;
}

std::unique_ptr<Stream> OpenCase::open_stream(const Json& settings, StreamOptions options) {
  return std::make_unique<Stream>(with_settings(input(), settings), std::move(options), cache_.volumes, *engine_);
}

OpenCase::Tracked OpenCase::import_track(const Path& poses, const Range& range, const TrackRequest& request,
                                         const std::stop_token& stop) {
  if (request.objects.size() > 1) refuse(poses, "a file of one nameless object cannot be of several");
  const KinematicsRequest kinematics{
      poses, request.objects.empty() ? "" : request.objects[0], {request.folder, request.options}};
  const Case part = within(range);
  Kinematics done = run_kinematics_job(
      read_inputs_for(poses, part, cache_), kinematics, [this]() -> Engine& { return *engine_; }, stop);
  return {std::move(done.frames), std::move(done.warnings), std::move(done.measures.curves)};
}

}  // namespace rayfit
