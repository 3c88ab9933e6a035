#include "gui/document/jobs.h"

#include "core/case/case_file.h"
#include "core/devices/open_device.h"
#include "core/io/output.h"
#include "core/io/results/result_json.h"
#include "core/studies/case_track.h"
#include "core/tracking/tracker.h"
#include "gui/document/storage.h"

namespace rayfit::gui {

Poses poses_after(Poses before, std::span<const Step> steps, std::size_t count) {
  for (const Step& step : steps.first(count)) before[step.object] = step.world_from_volume;
  return before;
}

Jobs::Jobs(Document& document, std::string device)
    : document_(document),
      device_name_(std::move(device)),
      worker_([this](const std::string& cause) { Q_EMIT failed(QString::fromStdString(cause)); }) {
  connect(&timer_, &QTimer::timeout, this, &Jobs::poll);
  timer_.start(20);
  begin("Starting the device", false, [this](const std::stop_token&) { engine(); });
}

Engine& Jobs::engine() {
  if (engine_) return *engine_;
  device_ = open_device(device_name_).device;
  worker_.post([this, text = device_->description()] { hardware_ = QString::fromStdString(text); });
  return engine_.emplace(*device_);
}

void Jobs::begin(const QString& activity, bool is_running, Worker::Job job) {
  activity_ = activity;
  is_running_ = is_running;
  worker_.submit(std::move(job));
  Q_EMIT progressed();
}

void Jobs::poll() {
  if (activity_.isEmpty()) return read_again();
  worker_.deliver();
  if (live_steps_.size() > steps_shown_ && is_running_ && since_steps_shown_.seconds() > 0.12) {
    since_steps_shown_ = {};
    steps_shown_ = live_steps_.size();
    document_.preview(poses_after(document_.poses(), live_steps_, steps_shown_));
    Q_EMIT progressed();
  }
  if (worker_.is_busy()) return;
  if (is_running_ && document_.is_previewing()) document_.preview({});
  activity_.clear();
  is_running_ = false;
  live_steps_.clear();
  live_track_.clear();
  steps_shown_ = 0;
  Q_EMIT progressed();
  read_again();
}

std::shared_ptr<const Contents> Jobs::read(const Case& input, int frame) {
  auto contents = std::make_shared<Contents>(Contents{recipe_of(input), frame});
  const auto readers = open_views(input);
  if (readers[0]->is_sequence()) contents->frames = readers[0]->frames();
  contents->loaded = load_case(input, volumes_, readers[0]->is_sequence() ? std::optional(frame) : std::nullopt);
  for (const View& view : contents->loaded.scene.views) {
    if (!view.image) refuse(input.file, "view '{}' has no image", view.name);
  }
  std::vector<ObjectEntry> whole = input.objects;
  const bool is_cut =
      std::ranges::any_of(whole, [](const ObjectEntry& object) { return object.region || object.threshold; });
  for (ObjectEntry& object : whole) {
    object.region.reset();
    object.threshold.reset();
  }
  for (const ObjectVolume& object : (is_cut ? whole_volumes_ : volumes_).read(whole))
    contents->whole_volumes.push_back(object.volume);
  for (const Object& object : contents->loaded.scene.objects)
    contents->shapes.push_back(survey_volume(*object.volume, false).shape);
  return contents;
}

void Jobs::open(const Case& input, std::function<void()> on_read, std::function<void()> on_refusal) {
  begin("Reading the case", true,
        [this, input, on_read = std::move(on_read), on_refusal = std::move(on_refusal)](const std::stop_token& stop) {
          try {
            const std::shared_ptr<const Contents> contents = read(input, 0);
            if (stop.stop_requested()) return;
            worker_.post([this, input, contents, on_read, track = read_saved_track(input, *contents)] {
              document_.reset(input, contents, track);
              on_read();
            });
          } catch (const InputError& error) {
            worker_.post([this, on_refusal, cause = QString::fromUtf8(error.what())] {
              Q_EMIT failed(cause);
              if (on_refusal) on_refusal();
            });
          }
        });
}

void Jobs::read_again() {
  if (!document_.needs_reading()) return;
  begin("Reading", false, [this, input = document_.state().input, frame = document_.frame()](const std::stop_token&) {
    try {
      worker_.post([this, contents = read(input, frame)] { document_.set_contents(contents); });
    } catch (const std::exception&) {
      // Go back to what could be read. If the files themselves are gone, carry on with what is in memory.
      worker_.post([this] {
        auto kept = std::make_shared<Contents>(*document_.contents());
        if (kept->recipe != recipe_of(document_.state().input)) document_.history().undo();
        kept->recipe = recipe_of(document_.state().input);
        document_.set_contents(kept);
        document_.show_frame(kept->frame);
      });
      throw;
    }
  });
}

void Jobs::register_poses(bool from_nowhere) {
  const Case as_edited = document_.with_present_poses();
  Case input = as_edited;
  for (int i = 0; i < std::ssize(input.objects) && (from_nowhere || document_.is_sequence()); ++i) {
    ObjectEntry& object = input.objects[i];
    object.initial.reset();
    object.landmarks.reset();
    object.key_frames.clear();
    if (const std::optional<Rigid> pose = document_.stated_pose(i); pose && !from_nowhere)
      object.initial = pose->matrix();
  }
  if (from_nowhere) input.settings.search = Search::global;
  for (ViewEntry& view : input.views) {
    if (view.frames) view.frame = document_.frame();
  }
  begin("Registering", true,
        [this, input, as_edited, before = document_.poses(), frame = document_.frame()](const std::stop_token& stop) {
          // Read as the command line would read it, so that both give the same pose.
          LoadedCase loaded = load_case(input, volumes_);
          const auto report = [this](const Step& step) { worker_.post([this, step] { live_steps_.push_back(step); }); };
          Outcome outcome = engine().run(loaded.scene, input.settings, {stop, report});
          worker_.post([this, found = std::make_shared<Finding>(Finding{input, std::move(loaded), std::move(outcome),
                                                                        before, frame, as_edited, device_->name(),
                                                                        device_->description()})] {
            live_steps_.clear();
            document_.accept(found);
          });
        });
}

void Jobs::track(bool forward) {
  begin("Tracking", true,
        [this, input = document_.with_present_poses(),
         pass = Pass{document_.frame(), forward}](const std::stop_token& stop) {
          const LoadedCase loaded = load_case(input, volumes_, pass.from);
          const CaseFrames frames(input, loaded);
          const Schedule schedule = schedule_of(input, loaded, frames.frames(), {.only = pass});
          TrackInMemory done;
          Stopwatch since_shown;
          int last = pass.from;
          const auto finish = [&] {
            worker_.post([this, input, last] {
              document_.show_frame(last);
              document_.accept(input, live_track_);
            });
          };
          const auto on_frame = [&](int frame, const std::string& error) {
            last = frame;
            worker_.post([this, frame, points = schedule.frame(done, frame)] {
              live_track_[frame] = points;
              Q_EMIT progressed();
            });
            // Showing a frame means reading it once more, so only a few are shown each second.
            if (!error.empty() || since_shown.seconds() < 0.5) return;
            worker_.post([this, frame, contents = read(input, frame)] {
              document_.show_frame(frame);
              document_.set_contents(contents);
              Poses poses = document_.poses();
              for (std::size_t i = 0; i < poses.size(); ++i) poses[i] = live_track_[frame][i].pose.value_or(poses[i]);
              document_.preview(poses);
            });
            since_shown = {};
          };
          try {
            Engine& started = engine();
            rayfit::track(schedule, frames, done, [&]() -> Engine& { return started; }, {stop, on_frame});
          } catch (const std::exception&) {
            finish();
            throw;
          }
          finish();
        });
}

void Jobs::write(const Exports& exports, const Case& input, std::function<void()> on_written) {
  begin("Writing", true,
        [this, exports, input, found = document_.state().finding,
         on_written = std::move(on_written)](const std::stop_token&) {
          check_outputs(exports.files(input), input_files(input));
          exports.check(found->loaded);
          exports.write(
              {input, found->loaded, found->outcome, found->device, found->hardware, 0, InputHashes().of(input)},
              engine());
          worker_.post(on_written);
        });
}

}  // namespace rayfit::gui
