#include "app/commands.h"
#include "app/terminal.h"
#include "app/track_options.h"
#include "core/workflow/track/track_job.h"

namespace rayfit::app {
namespace {

class TrackCommand final : public Command {
 public:
  void declare(Options& options) override {
    options_.declare(options);
    options.add("--object", objects_,
                "Track only this one, and keep the folder's poses of the others; repeat for more");
    options.device(device_);
    options.settings(settings_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    const Stopwatch clock;
    StartingDevice device(device_);
    VolumeCache volumes;
    TrackJob job(with_settings(options_.read(), settings_), {options_.folder, options_.outputs, objects_}, volumes);
    tell(job.loaded());
    const int steps_before = job.steps_done();
    if (job.has_set_aside())
      say("The folder holds a track of other inputs or settings. Its checkpoint is kept, and its command brings it "
          "back.");
    if (steps_before > 0) say("Carrying on from the checkpoint.");

    StatusLine status;
    const FrameRange range = job.range();
    int registered = 0;
    const auto on_frame = [&](int frame, const std::string& error) {
      ++registered;
      if (!error.empty()) status.clear();
      if (!error.empty()) warn({fmt::format("Frame {} is left out: {}", frame, error)});
      const auto done_after = [&](int steps) { return std::clamp(steps - range.first, 0, range.size()); };
      status.show_count(done_after(job.steps_done()), range.size(), done_after(steps_before), "frames");
    };
    const TrackJob::Summary summary = job.run(device.source(), {stop, on_frame});
    status.clear();
    warn(summary.warnings);

    const ExitStatus exit_status = show_tallies(summary.tallies, summary.measures);
    std::vector<std::string> stages;
    for (const auto& [stage, seconds] : summary.seconds_by_stage)
      stages.push_back(fmt::format("{} {:.1f}", stage, seconds));
    show(fmt::format("Took {:.2f} s for {} registrations on {} ({}). See {}.", clock.seconds(), registered,
                     device.get().description(), fmt::join(stages, ", "), summary.table.string()));
    return summary.is_stopped ? kInterrupted : exit_status;
  }

 private:
  TrackOptions options_;
  std::vector<std::string> objects_;
  std::string device_;
  Json settings_;
};

}  // namespace

std::unique_ptr<Command> make_track_command() { return std::make_unique<TrackCommand>(); }

}  // namespace rayfit::app
