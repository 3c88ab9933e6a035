#include "core/workflow/register_job.h"
#include "core/workflow/track/track_job.h"
#include "gui/document/findings.h"
#include "gui/document/jobs.h"
#include "gui/document/remedies.h"
#include "gui/document/tracks.h"

// The jobs that register and track.
namespace rayfit::gui {
namespace {

std::vector<Standing> standings_in(const Document& document) {
  std::vector<Standing> all;
  for (int i = 0; i < std::ssize(document.scene().objects); ++i) {
    const ObjectOutcome* known = document.outcome(i);
    const bool is_placed = known != nullptr && known->verdict != Verdict::failed && !document.is_sequence();
    const ObjectOutcome outcome =
        is_placed ? *known : unregistered(document.scene().objects[i].name, document.stated_pose(i));
    const TrackPoint* tracked = document.track_point_at(document.frame(), i);
    const TrackPoint point = tracked != nullptr ? *tracked : track_point(outcome);
    all.push_back({outcome, document.contents()->centroid(i), true,
                   point.verdict == Verdict::trusted || is_accepted_by_hand(point)});
    if (!is_placed) all.back().outcome.evidence.depth_is_weak = !where_views_cross(document.views());
  }
  return all;
}

/// The frame on show, with the present poses as the only initial ones.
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
    frame.doubt(*std::ranges::find(sequence.warnings, doubt.text));
    for (Object& object : frame.scene.objects) object.doubts.push_back(doubt);
  }
}

std::set<std::size_t> require_chosen(const Document& document) {
  std::set<std::size_t> chosen = document.chosen_objects();
  if (chosen.empty()) throw InputError("No object is chosen. Tick one under “Fit”.");
  return chosen;
}

QString listed_names(const Document& document, const std::set<std::size_t>& chosen) {
  if (chosen.size() > 3) return QString("%1 objects").arg(chosen.size());
  QStringList names;
  for (const std::size_t i : chosen) names << QString::fromStdString(document.scene().objects[i].name);
  return names.join(", ");
}

Scope scope_of(Tracking kind, const Contents& contents, const TrackedFrames& earlier,
               const std::set<std::size_t>& chosen) {
  Scope scope{.range = contents.sequence->range(), .objects = chosen, .earlier = every_frame(earlier, contents)};
  if (kind == Tracking::forward || kind == Tracking::backward)
    scope.only = Pass{contents.frame, kind == Tracking::forward};
  std::set<int> outdated{contents.frame};
  for (int frame = 0; kind != Tracking::re_track && frame < contents.frames(); ++frame) outdated.insert(frame);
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
  RegisterRequest request{.stays_near = !from_nowhere && !had_own_cameras};
  const std::vector<std::string> names = found.input.object_names();
  for (const std::size_t i : chosen) request.objects.push_back(names[i]);
  if (!had_own_cameras) request.before = standings_in(document_);
  run((from_nowhere ? "Finding " : "Registering ") + listed_names(document_, chosen),
      [this, found, request, had_own_cameras, present = present_contents(),
       hashes_before = earlier != nullptr ? earlier->hashes : Hashes()](const std::stop_token& stop) mutable {
        const std::shared_ptr<const Contents> contents = present();
        Inputs inputs = read_inputs(found.input, reader_.cache());
        if (contents->sequence) add_doubts_of_sequence(contents->loaded, inputs.loaded);
        if (has_changed_file(hashes_before, inputs.hashes)) std::ranges::for_each(request.before, &Standing::unsettle);
        request.control = {stop, [this](const Step& step) { runner_.post([this, step] { show_step(step); }); }};
        Registered registered = run_register_job(std::move(inputs), request, engine());
        if (had_own_cameras && registered.outcome.cancelled) return;
        found.loaded = std::move(registered.loaded);
        found.hashes = std::move(registered.hashes);
        found.outcome = std::move(registered.outcome);
        found.device = registered.device;
        found.hardware = registered.hardware;
        make_drawable(found);
        runner_.post([this, done = std::make_shared<Finding>(std::move(found))] {
          live_steps_.clear();
          document_.accept(done);
        });
      });
}

void Jobs::show_frame(int frame, const TrackFrame& points) {
  document_.add_live_frame(frame, points);
  share_done_ = static_cast<double>(document_.live_track().size()) / document_.contents()->sequence->range().size();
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
  run("Tracking " + listed_names(document_, chosen), [this, kind, chosen, keys, present = present_contents(),
                                                      state = document_.state()](const std::stop_token& stop) {
    const std::shared_ptr<const Contents> contents = present();

    LoadedCase loaded = contents->loaded;
    for (std::size_t i = 0; i < keys.size(); ++i) loaded.objects[i].key_frames = keys[i];
    TrackJob job(state.input, loaded,
                 scope_of(kind, *contents, under_stamps(*state.track, state.track_stamps, contents->stamps), chosen));
    int last = contents->frame;
    Warnings warnings;
    const auto on_frame = [&](int frame, const std::string& error) {
      if (!error.empty() && warnings.empty())
        warnings.emplace_back(fmt::format("Frame {} is left out: {}", frame, error));
      if (error.empty()) last = frame;
      runner_.post([this, frame, points = job.track().frame(frame)] { show_frame(frame, points); });
    };
    const auto finish = [&] {
      runner_.post([this, chosen, frame = kind == Tracking::re_track ? contents->frame : last] {
        document_.show_frame(frame);
        if (!document_.live_track().empty()) document_.accept(TrackedFrames(document_.live_track()), chosen);
      });
    };
    try {
      const auto started = [this]() -> Engine& { return engine(); };
      std::ranges::move(job.run(started, {stop, on_frame}, kind == Tracking::whole).warnings,
                        std::back_inserter(warnings));
      // Cameras that are out of step show only at the end.
      for (int frame = job.range().first; kind == Tracking::whole && !warnings.empty() && frame <= job.range().last;
           ++frame)
        runner_.post([this, frame, points = job.track().frame(frame)] { show_frame(frame, points); });
    } catch (const std::exception&) {
      finish();
      throw;
    }
    finish();
    if (!warnings.empty()) throw InputError(fmt::format("{}", fmt::join(remedies().worded(warnings), "\n")));
  });
}

}  // namespace rayfit::gui
