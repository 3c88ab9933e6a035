#include "app/commands.h"
#include "app/terminal.h"
#include "app/track_options.h"
#include "core/workflow/track/kinematics_job.h"

namespace rayfit::app {
namespace {

class KinematicsCommand final : public Command {
 public:
  void declare(Options& options) override {
    options_.declare(options);
    options.required("--poses", request_.poses,
                     "A saved poses.csv of the case, or Autoscoper's .tra or JointTrack's .jts");
    options.add("--object", request_.object, "Which object a file of one nameless object is of");
    options.flag("--same-patient", same_patient_, "As the track was given it");
    options.device(device_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    check_device(device_);
    Case input = options_.read();
    input.settings.same_patient = input.settings.same_patient || same_patient_;
    if (std::error_code missing;
        (options_.first || options_.last) && equivalent(request_.poses, table_file(options_.folder), missing))
      refuse(Code::output_taken, request_.poses, "a range would cut the files beside it short");
    InputCache cache;
    const Inputs inputs = read_inputs_for(request_.poses, input, cache);
    tell(inputs.loaded);

    std::optional<StartingDevice> device;
    request_.files = {options_.folder, options_.outputs};
    const Kinematics done = run_kinematics_job(
        inputs, request_, [&]() -> Engine& { return device.emplace(device_).engine(); }, stop);
    warn(done.warnings);
    if (done.is_stopped) return kInterrupted;
    const ExitStatus status = show_tallies(done.tallies, done.measures);
    show(fmt::format("See {}.", (options_.folder / "plot.svg").string()));
    return status;
  }

 private:
  TrackOptions options_;
  KinematicsRequest request_;
  bool same_patient_ = false;
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_kinematics_command() { return std::make_unique<KinematicsCommand>(); }

}  // namespace rayfit::app
