#include "app/commands.h"
#include "app/terminal.h"
#include "app/track_options.h"

namespace rayfit::app {
namespace {

class KinematicsCommand final : public Command {
 public:
  void declare(Options& options) override {
    options_.declare(options);
    options.required("--poses", poses_, "A saved poses.csv of the case");
    options.device(device_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    check_device(device_);
    const Case input = options_.read();
    LoadedCase loaded = load_case(input, input.trial.first);
    const CaseFrames frames(input, loaded);
    const Track saved = read_track(poses_, input, frames.frames());
    const TrackOutputs outputs(input, loaded, frames, options_.folder, options_.outputs);
    tell(loaded);
    for (std::size_t i = 0; i < input.objects.size(); ++i) {
      bool is_seen = false;
      for (int frame = 0; frame < saved.frames && !is_seen; ++frame) is_seen = saved.frame(frame)[i].seen().has_value();
      if (!is_seen) warn({fmt::format("{} has no pose of '{}'.", poses_.string(), loaded.scene.objects[i].name)});
    }
    std::error_code missing;
    const Path table = options_.folder / "poses.csv";
    const bool is_in_place = equivalent(poses_, table, missing);
    if (!is_in_place && exists(checkpoint_file(options_.folder)))
      refuse(table, "this is another track's table, and will not be overwritten; choose another folder");
    if (is_in_place && (options_.first || options_.last))
      refuse(table, "a range would cut the files beside it short; choose another folder");
    std::vector<Path> inputs = input_files(input);
    if (!is_in_place) inputs.push_back(poses_);
    outputs.check(inputs);
    const Track track{saved.frames, [&](int index) {
                        return is_in_place || frames.range().contains(index) ? saved.frame(index)
                                                                             : TrackFrame(input.objects.size());
                      }};
    outputs.write(track, !is_in_place);
    std::optional<StartingDevice> device;
    if (!outputs.write_movie(
            track, [&]() -> Device& { return device.emplace(device_).get(); }, stop))
      return kInterrupted;
    fmt::print("See {}.\n", (options_.folder / "plot.svg").string());
    return kDone;
  }

 private:
  TrackOptions options_;
  Path poses_;
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_kinematics_command() { return std::make_unique<KinematicsCommand>(); }

}  // namespace rayfit::app
