#include "app/commands.h"
#include "app/terminal.h"
#include "core/studies/track_outputs.h"
#include "core/tracking/tracker.h"

namespace rayfit::app {
namespace {

class TrackCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.required("case", file_, "A case whose views have \"frames\", or an Autoscoper trial");
    options.required("-o,--output", folder_, "The folder for poses.csv and the rest; a second run carries on there");
    options.add("--smooth", smoothing_frames_, "Also write poses smoothed over this many frames (a Gaussian's sigma)",
                0, 100);
    options.device(device_);
    options.settings(settings_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    const Stopwatch clock;
    StartingDevice device(device_);
    const Case input = with_settings(read_case(file_), settings_);
    const TrackOutputs outputs(input, folder_, smoothing_frames_);
    outputs.check(input_files(input));
    const LoadedCase loaded = load_case(input, 0);
    tell(loaded);
    const CaseFrames frames(input, loaded);
    const Schedule schedule = schedule_of(input, loaded, frames.frames());
    Journal journal = open_checkpoint(input, folder_);
    retry_unread_frames(schedule, frames, journal);
    const int done_before = journal.size();
    if (journal.has_set_aside())
      say("The folder holds a track of other inputs or settings. Its checkpoint is kept, and its command brings it "
          "back.");
    if (done_before > 0) say("Carrying on from the checkpoint.");

    StatusLine status;
    const auto on_frame = [&](int frame, const std::string& error) {
      if (!error.empty()) status.clear();
      if (!error.empty()) warn({fmt::format("Frame {} is left out: {}", frame, error)});
      status.show_count(std::min(journal.size(), schedule.frames()), schedule.frames(), done_before, "frames");
    };
    const auto engine = [&]() -> Engine& { return device.engine(); };
    const auto seconds_by_stage = naming(file_, [&] {
      return track(schedule, frames, journal, engine, {stop, on_frame});
    });
    status.clear();
    const Path written = outputs.write(schedule, journal, loaded);

    bool all_trusted = true;
    for (std::size_t i = 0; i < loaded.objects.size(); ++i) {
      std::array<int, 3> counts{};
      for (int frame = 0; frame < schedule.frames(); ++frame)
        ++counts[static_cast<int>(schedule.frame(journal, frame)[i].verdict)];
      fmt::print("{}: {} frames trusted, {} doubtful, {} lost or not reached\n",
                 printable(loaded.scene.objects[i].name), counts[0], counts[1], counts[2]);
      all_trusted = all_trusted && counts[0] == schedule.frames();
    }
    std::vector<std::string> stages;
    for (const auto& [stage, seconds] : seconds_by_stage) stages.push_back(fmt::format("{} {:.1f}", stage, seconds));
    fmt::print("Took {:.2f} s on {} ({}). See {}.\n", clock.seconds(), device.get().description(),
               fmt::join(stages, ", "), (written / "poses.csv").string());
    return journal.size() < schedule.steps() ? kInterrupted : all_trusted ? kDone : kNotTrusted;
  }

 private:
  Path file_;
  Path folder_;
  double smoothing_frames_ = 0;
  std::string device_;
  Json settings_;
};

}  // namespace

std::unique_ptr<Command> make_track_command() { return std::make_unique<TrackCommand>(); }

}  // namespace rayfit::app
