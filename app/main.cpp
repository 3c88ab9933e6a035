#include "app/commands.h"
#include "app/remedies.h"
#include "app/terminal.h"
#include "core/platform/memory.h"
#include "core/platform/process.h"

namespace rayfit::app {
namespace {

std::vector<CommandEntry> all_commands() {
  std::vector<CommandEntry> commands;
  commands.push_back({"register", "Find the poses of a case's objects", make_register_command()});
  commands.push_back({"locate", "Find in the CT what was clicked in a result's views", make_locate_command()});
  commands.push_back(
      {"calibrate", "Measure a distortion with a plate, or a camera with a bead cube", make_calibrate_command()});
  commands.push_back({"undistort", "Correct an image for its distortion", make_undistort_command()});
  commands.push_back({"drr", "Draw a case's objects at their initial poses", make_drr_command()});
  commands.push_back({"info", "Read a case and show how it was understood", make_info_command()});
  commands.push_back({"batch", "Register many cases, and carry on after any stop", make_batch_command()});
  commands.push_back({"track", "Follow objects through a sequence of frames", make_track_command()});
  commands.push_back({"serve", "Follow objects through a live stream, over OpenIGTLink", make_serve_command()});
  commands.push_back(
      {"motion", "Follow a treatment's target through the RT Images of one fraction", make_motion_command()});
  commands.push_back(
      {"commission", "Check a treatment machine's couch and imager against TG-142", make_commission_command()});
  commands.push_back({"kinematics", "Make joint angles and the other files of a track from its saved poses",
                      make_kinematics_command()});
  commands.push_back({"plot", "Draw the curves of one or more tracks as an SVG figure", make_plot_command()});
  commands.push_back({"evaluate", "Measure accuracy, capture range and verdicts on a case with a known pose",
                      make_evaluate_command()});
  commands.push_back(
      {"validate", "Measure the same on real CTs, against their own scout views", make_validate_command()});
  commands.push_back({"simulate", "Make X-rays with a known pose, and their case", make_simulate_command()});
  commands.push_back(
      {"dataset", "Write a training set of simulated X-rays with masks and landmarks", make_dataset_command()});
  commands.push_back({"import", "Write a case file for an Autoscoper trial or DICOM files", make_import_command()});
  commands.push_back({"demo", "Register the sample", make_demo_command()});
  commands.push_back(
      {"doctor", "Report the build and the GPUs, and check them against the CPU", make_doctor_command()});
  commands.push_back({"bench", "Measure this machine's speed", make_bench_command()});
  return commands;
}

ExitStatus report(const std::string& message, ExitStatus status) {
  say(fmt::format("rayfit: {}", message));
  return status;
}

}  // namespace
}  // namespace rayfit::app

int main(int count, char** arguments) {
  using namespace rayfit;
  using namespace rayfit::app;
  try {
    // Images of a few megabytes come and go with every frame. Fresh pages for each would cost more than the work.
    platform::keep_freed_memory();
    // Each of CUDA's queues takes over 10 ms to set up and tear down, and four keep the card as busy as its usual
    // eight.
    platform::set_default_variable("CUDA_DEVICE_MAX_CONNECTIONS", "4");
    platform::survive_file_size_limit();
    return run_command_line(count, arguments, all_commands(), platform::watch_for_interrupts(kInterrupted));
  } catch (const InputError& error) {
    return report(remedies().worded(diagnostic_of(error)), kBadInput);
  } catch (const std::bad_alloc&) {
    return report("out of memory", kFault);
  } catch (const std::exception& error) {
    return report(error.what(), kFault);
  }
}
