#include "gui/document/jobs.h"

#include "core/case/case_file.h"
#include "core/devices/open_device.h"
#include "core/results/result_reader.h"
#include "core/workflow/export_job.h"
#include "gui/document/findings.h"
#include "gui/document/remedies.h"
#include "gui/document/storage.h"
#include "gui/document/tracks.h"

// The threads, and the jobs that read and write. Those that register are in runs.cpp.
namespace rayfit::gui {
namespace {

/// Null unless the file is a result.
std::shared_ptr<const Finding> saved_finding(const Path& file, const Case& input, const Contents& contents) {
  if (!input.recorded) return nullptr;
  const Json json = read_result(file);
  return naming(file, [&] {
    Finding found{.input = input,
                  .loaded = contents.loaded,
                  .hashes = contents.hashes,
                  .outcome = read_outcome(json, input, contents.loaded, contents.hashes),
                  .frame = contents.frame,
                  .as_edited = input,
                  .device = JsonValue(json)["device"].text(),
                  .hardware = JsonValue(json)["hardware"].text()};
    for (std::size_t i = 0; i < input.objects.size(); ++i)
      found.before.push_back(
          found.loaded.scene.objects[i].initial_pose.value_or(found.outcome.objects[i].world_from_volume));
    make_drawable(found);
    return std::make_shared<const Finding>(std::move(found));
  });
}

}  // namespace

Jobs::Jobs(Document& document, std::string device)
    : document_(document),
      device_name_(std::move(device)),
      fetcher_([this](const Diagnostic& cause) { fail(cause); },
               [this] {
                 read_again();
                 Q_EMIT progressed();
               }),
      runner_([this](const Diagnostic& cause) { fail(cause); }, [this] { end_run(); }) {
  connect(&document, &Document::changed, this, &Jobs::read_again);
  fetcher_.submit([this](const std::stop_token&) { engine(); });
}

Engine& Jobs::engine() {
  std::call_once(has_engine_, [this] {
    device_ = open_device(device_name_).device;
    engine_.emplace(*device_);
    fetcher_.post([this, text = device_->description()] { hardware_ = QString::fromStdString(text); });
  });
  return engine_.value();
}

void Jobs::fail(const Diagnostic& cause) { Q_EMIT failed(worded(cause, document_.state().input)); }

void Jobs::run(const QString& activity, Worker::Job job) {
  activity_ = activity;
  share_done_.reset();
  runner_.submit(std::move(job));
  Q_EMIT progressed();
}

void Jobs::end_run() {
  live_steps_.clear();
  if (document_.is_previewing()) document_.preview({});
  Q_EMIT progressed();
}

std::function<std::shared_ptr<const Contents>()> Jobs::present_contents() {
  return [this, old = document_.contents(), input = document_.state().input, edition = document_.state().edition] {
    std::shared_ptr<const Contents> contents = reader_.refreshed(old, input);
    if (contents != old) runner_.post([this, contents, edition] { document_.set_contents(contents, edition); });
    return contents;
  };
}

void Jobs::open(const Path& file, std::function<void()> on_read) {
  run("Reading the case",
      [this, file, on_read = std::move(on_read)](const std::stop_token& stop) { read_and_open(file, on_read, stop); });
}

void Jobs::open(Sample sample, const Path& folder, std::function<void()> on_read) {
  run("Making the sample", [this, sample, folder, on_read = std::move(on_read)](const std::stop_token& stop) {
    if (const Path file = sample_in(folder, sample, engine().device(), stop); !file.empty())
      read_and_open(file, on_read, stop);
  });
}

void Jobs::read_and_open(const Path& file, const std::function<void()>& on_read, const std::stop_token& stop) {
  const Case input = read_case(file);
  try {
    const std::shared_ptr<const Contents> contents = reader_.read(input, input.trial.first);
    if (stop.stop_requested()) return;
    runner_.post([this, input, contents, on_read, track = read_saved_track(input, *contents),
                  finding = saved_finding(file, input, *contents)] {
      document_.reset(input, contents, track, finding);
      on_read();
    });
  } catch (const InputError& error) {
    runner_.post([this, input, cause = diagnostic_of(error)] {
      Q_EMIT failed(QString::fromStdString(input.file.filename().string()) + ": " + worded(cause, input));
    });
  }
}

void Jobs::do_aside(std::function<void()> work, std::function<void(const Diagnostic&)> on_done) {
  fetcher_.submit([this, work = std::move(work), on_done = std::move(on_done)](const std::stop_token&) {
    Diagnostic refusal;
    try {
      work();
    } catch (const std::exception& error) {
      refusal = diagnostic_of(error);
    }
    fetcher_.post([on_done, refusal] { on_done(refusal); });
  });
}

void Jobs::try_out(const Case& input, OnRead on_read) {
  const int frame = document_.is_open() ? document_.frame() : input.trial.first;
  const auto contents = std::make_shared<std::shared_ptr<const Contents>>();
  do_aside([this, input, frame, contents] { *contents = reader_.read(input, frame); },
           [contents, on_read = std::move(on_read)](const Diagnostic& refusal) { on_read(*contents, refusal); });
}

void Jobs::revise(const Draft& draft) {
  validate(draft.input);
  run("Reading the case", [this, draft, frame = document_.frame()](const std::stop_token&) {
    runner_.post([this, draft, contents = reader_.read(draft.input, frame)] { document_.revise(draft, contents); });
  });
}

void Jobs::read_again() {
  if (fetcher_.is_busy() || !document_.needs_reading()) return;
  fetcher_.submit([this, old = document_.contents(), input = document_.state().input, frame = document_.wanted_frame(),
                   edition = document_.state().edition](const std::stop_token&) {
    try {
      fetcher_.post([this, edition,
                     contents = old->recipe == recipe_of(input)
                                    ? CaseReader::at_frame(*old, frame)
                                    : reader_.read(input, frame)] { document_.set_contents(contents, edition); });
    } catch (const std::exception&) {
      // Go back to what could be read. If the files themselves are gone, carry on with what is in memory.
      fetcher_.post([this] {
        if (document_.contents()->recipe != recipe_of(document_.state().input)) document_.history().undo();
        auto kept = std::make_shared<Contents>(*document_.contents());
        kept->recipe = recipe_of(document_.state().input);
        document_.set_contents(kept, document_.state().edition);
        document_.show_frame(kept->frame);
      });
      // A running track passes over a frame that it cannot read, and says so itself.
      fetcher_.post([this, error = std::current_exception()] {
        if (document_.live_track().empty()) std::rethrow_exception(error);
      });
    }
  });
  Q_EMIT progressed();
}

void Jobs::import_poses(const Path& file) {
  run("Reading the track", [this, file, present = present_contents(), input = document_.state().input,
                            object = document_.selected()](const std::stop_token&) {
    runner_.post([this, imported = imported_track(file, input, *present(), object)] {
      const auto& [track, rate_hz] = imported;
      std::set<std::size_t> all;
      while (all.size() < document_.scene().objects.size()) all.insert(all.size());
      document_.accept(track, all, rate_hz);
      Q_EMIT told(QString("Imported the poses of %1 frames.").arg(track.size()));
    });
  });
}

void Jobs::tell(const std::string& news, const Warnings& warnings) {
  QStringList parts(QString::fromStdString(news));
  for (const Diagnostic& warning : warnings) parts << worded(warning, document_.state().input);
  Q_EMIT told(parts.join(' '));
}

void Jobs::write(const ResultExports& exports, const Case& input, const Path& open_file,
                 std::function<void(const Warnings&)> on_written) {
  const Json location = exports.location.empty() ? Json() : document_.location().json;
  run("Writing", [this, exports, input, open_file, location, found = document_.state().finding,
                  on_written = std::move(on_written)](const std::stop_token&) {
    Case named = input;
    named.file = open_file.empty() ? found->input.file : open_file;
    ExportJob job(exports.files, named, found->loaded, kWindowJob);
    if (!exports.location.empty()) {
      job.outputs().claim(exports.location);
      job.outputs().write(exports.location, format_json(location));
    }
    runner_.post([on_written, warnings = job.write(with_own_masks(*found, input).result(input), engine())] {
      on_written(warnings);
    });
  });
}

void Jobs::write(const TrackExport& exports, const Case& input) {
  run("Writing the track",
      [this, exports, input, present = present_contents(), state = document_.state()](const std::stop_token& stop) {
        const std::shared_ptr<const Contents> contents = present();
        const Track track =
            track_of(every_frame(under_stamps(*state.track, state.track_stamps, contents->stamps), *contents));
        // The case's name tells it from another of the same files, which may hold other work by hand.
        const std::string job =
            fmt::format("{} {} {}", kWindowJob, state.input.file.string(), fmt::join(contents->stamps, " "));
        const ExportedTrack done = export_track(
            track, input, contents->loaded, exports, job, {}, [this]() -> Engine& { return engine(); }, stop);
        runner_.post([this, done, folder = exports.folder.string()] {
          tell(fmt::format("Wrote the track{} into {}.", done.is_stopped ? ", but not its movie," : "", folder),
               done.warnings);
        });
      });
}

}  // namespace rayfit::gui
