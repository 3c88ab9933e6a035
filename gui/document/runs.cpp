#include "core/studies/track_run.h"
#include "gui/document/findings.h"
#include "gui/document/jobs.h"
#include "gui/document/tracks.h"
#include "gui/document/wording.h"

// The jobs that register and track.
namespace rayfit::gui {
namespace {

std::vector<Standing> standings_in(const Document& document, const std::set<std::size_t>& chosen) {
  std::vector<Standing> all;
  for (int i = 0; i < std::ssize(document.scene().objects); ++i) {
    const ObjectOutcome* known = document.outcome(i);
    const bool is_placed = known != nullptr && known->verdict != Verdict::failed && !document.is_sequence();
    const ObjectOutcome outcome =
        is_placed ? *known : unregistered(document.scene().objects[i].name, document.stated_pose(i));
    const TrackPoint* tracked = document.track_point_at(document.frame(), i);
    const TrackPoint point = tracked != nullptr ? *tracked : track_point(outcome);
    all.push_back({outcome, document.contents()->centroid(i), chosen.contains(i),
                   point.verdict == Verdict::trusted || is_accepted_by_hand(point)});
    if (!is_placed) all.back().outcome.evidence.depth_is_weak = !where_views_cross(document.views());
  }
  return all;
}

/// The frame on show, with the present poses as the only starts.
Case case_to_register(const Document& document, const std::set<std::size_t>& chosen, bool from_nowhere) {
  Case input = document.with_present_poses();
  for (int i = 0; i < std::ssize(input.objects); ++i) {
    const bool is_sought = from_nowhere && chosen.contains(i);
    if (!is_sought && !document.is_sequence()) continue;
    ObjectEntry& object = input.objects[i];
    object.initial.reset();
    object.landmarks.reset();
    object.key_frames.clear();
    if (const std::optional<Rigid> pose = document.stated_pose(i); pose && !is_sought) object.initial = pose->matrix();
  }
  // Unknown cameras are searched for anyway. Their slowest stages wait until a first search has asked for them.
  const ObjectOutcome* earlier = document.outcome(document.selected());
  const bool is_first_search = std::ranges::count(input.views, CameraKind::unknown, &ViewEntry::camera_kind) > 0 &&
                               (earlier == nullptr || !earlier->has(ReasonCode::search_left_out));
  if (from_nowhere && !is_first_search) input.settings.search = Search::global;
  if (!document.is_sequence()) return input;
  // Its poses go into the track, which has only the case's own cameras.
  input.settings.refine_cameras = false;
  for (ViewEntry& view : input.views) {
    if (view.frames) view.frame = document.frame();
    view.camera_kind = CameraKind::exact;
  }
  return input;
}

/// One frame alone does not show that a sequence's cameras are out of step.
void add_doubts_of_sequence(const LoadedCase& sequence, LoadedCase& frame) {
  for (const Reason& doubt : sequence.doubts) {
    if (std::ranges::count(frame.warnings, doubt.text) > 0) continue;
    frame.doubt(doubt.text);
    for (Object& object : frame.scene.objects) object.doubts.push_back(doubt);
  }
}

std::set<std::size_t> require_chosen(const Document& document) {
  std::set<std::size_t> chosen = document.chosen_objects();
  if (chosen.empty()) throw InputError("No object is chosen. Tick one under “Fit”.");
  return chosen;
}

Scope scope_of(Tracking kind, const Contents& contents, const TrackedFrames& earlier,
               const std::set<std::size_t>& chosen) {
  Scope scope{.range = contents.sequence->range(), .objects = chosen, .earlier = every_frame(earlier, contents)};
  if (kind == Tracking::forward || kind == Tracking::backward)
    scope.only = Pass{contents.frame, kind == Tracking::forward};
  std::set<int> outdated{contents.frame};
  for (int frame = 0; kind != Tracking::mend && frame < contents.frames(); ++frame) outdated.insert(frame);
  scope.outdated.assign(contents.bodies.size(), outdated);
  return scope;
}

}  // namespace

Poses poses_after(Poses before, std::span<const Step> steps, std::size_t count) {
  for (const Step& step : steps.first(count)) before[step.object] = step.world_from_volume;
  return before;
}

void Jobs::show_step(const Step& step) {
  live_steps_.push_back(step);
  if (since_shown_.seconds() < 0.08) return;
  since_shown_ = {};
  document_.preview(poses_after(document_.poses(), live_steps_, live_steps_.size()));
  Q_EMIT progressed();
}

void Jobs::register_poses(bool from_nowhere) {
  const Finding* earlier = document_.finding();
  const bool refines_cameras = document_.state().input.settings.refine_cameras && !document_.is_sequence();
  const bool had_own_cameras = earlier != nullptr && has_fitted_cameras(earlier->outcome, earlier->input.settings);
  std::set<std::size_t> chosen = require_chosen(document_);
  const std::size_t count = document_.scene().objects.size();
  if (chosen.size() < count &&
      (had_own_cameras || refines_cameras || !std::ranges::all_of(document_.scene().views, &View::is_calibrated))) {
    for (std::size_t i = 0; i < count; ++i) chosen.insert(i);
    Q_EMIT told("The cameras are fitted too, so every object is registered.");
  }
  Finding found{.input = case_to_register(document_, chosen, from_nowhere),
                .before = document_.poses(),
                .frame = document_.frame(),
                .as_edited = document_.with_present_poses()};
  run("Registering",
      [this, found, chosen, from_nowhere, had_own_cameras, present = present_contents(),
       before = standings_in(document_, chosen),
       hashes_before = earlier != nullptr ? earlier->hashes : Hashes()](const std::stop_token& stop) mutable {
        const std::shared_ptr<const Contents> contents = present();
        // Read as the command line would read it, so that both give the same pose.
        found.loaded = load_case(found.input, reader_.volumes());
        found.hashes = reader_.hashes().of(found.input);
        if (contents->sequence) add_doubts_of_sequence(contents->loaded, found.loaded);
        if (has_changed_file(hashes_before, found.hashes)) std::ranges::for_each(before, &Standing::unsettle);
        Scene scene = found.loaded.scene;
        for (std::size_t i = 0; i < scene.objects.size(); ++i) scene.objects[i].is_fixed = !chosen.contains(i);
        for (View& view : scene.views)
          view.may_be_nominal = view.may_be_nominal && chosen.size() == scene.objects.size();
        const auto report = [this](const Step& step) { runner_.post([this, step] { show_step(step); }); };
        found.outcome = engine().run(scene, found.input.settings, {stop, report});
        if (had_own_cameras && found.outcome.cancelled) return;
        if (!had_own_cameras && !has_fitted_cameras(found.outcome, found.input.settings))
          reconcile(found.outcome, before, from_nowhere);
        found.device = device_->name();
        found.hardware = device_->description();
        make_drawable(found);
        runner_.post([this, done = std::make_shared<Finding>(std::move(found))] {
          live_steps_.clear();
          document_.accept(done);
        });
      });
}

void Jobs::show_frame(int frame, const TrackFrame& points) {
  document_.add_live_frame(frame, points);
  activity_ = QString("Tracking frame %1").arg(frame);
  // Showing a frame means reading it once more, so only a few are shown each second.
  if (since_shown_.seconds() < 0.2) return;
  since_shown_ = {};
  document_.show_frame(frame);
  Q_EMIT progressed();
}

void Jobs::track(Tracking kind) {
  const std::set<std::size_t> chosen = require_chosen(document_);
  std::vector<std::map<int, Rigid>> keys;
  for (int i = 0; i < std::ssize(document_.scene().objects); ++i) {
    keys.push_back(document_.keys(i));
    const std::optional<Rigid> pose = document_.stated_pose(i);
    if (pose && kind != Tracking::whole) keys.back()[document_.frame()] = *pose;
  }
  run("Tracking",
      [this, kind, chosen, keys, present = present_contents(), state = document_.state()](const std::stop_token& stop) {
        const std::shared_ptr<const Contents> contents = present();
        const CaseFrames& frames = *contents->sequence;
        LoadedCase loaded = contents->loaded;
        for (std::size_t i = 0; i < keys.size(); ++i) loaded.objects[i].key_frames = keys[i];
        const Schedule schedule = schedule_of(
            state.input, loaded, frames.frames(),
            scope_of(kind, *contents, under_stamps(*state.track, state.track_stamps, contents->stamps), chosen));
        TrackInMemory done;
        int last = contents->frame;
        Warnings warnings;
        const auto on_frame = [&](int frame, const std::string& error) {
          if (!error.empty() && warnings.empty())
            warnings.push_back(fmt::format("Frame {} is left out: {}", frame, error));
          if (error.empty()) last = frame;
          runner_.post([this, frame, points = schedule.frame(done, frame)] { show_frame(frame, points); });
        };
        const auto finish = [&] {
          runner_.post([this, chosen, frame = kind == Tracking::mend ? contents->frame : last] {
            document_.show_frame(frame);
            if (!document_.live_track().empty()) document_.accept(TrackedFrames(document_.live_track()), chosen);
          });
        };
        const auto started = [this]() -> Engine& { return engine(); };
        try {
          rayfit::track(schedule, frames, done, started, {stop, on_frame});
        } catch (const std::exception&) {
          finish();
          throw;
        }
        finish();
        if (kind == Tracking::whole && !stop.stop_requested()) {
          for (const std::string& warning : offset_warnings(schedule.track(done), state.input, loaded, frames, started))
            warnings.push_back(warning);
        }
        if (!warnings.empty()) throw InputError(fmt::format("{}", fmt::join(warnings, "\n")));
      });
}

}  // namespace rayfit::gui
