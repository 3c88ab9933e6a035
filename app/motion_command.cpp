#include "app/commands.h"
#include "app/radiotherapy_options.h"
#include "app/terminal.h"
#include "core/workflow/treatment/motion_job.h"

namespace rayfit::app {
namespace {

class MotionCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.required("folder", request_.source,
                     "A planning system's export, with RT Images that were taken one after another");
    options.required("-o,--output", request_.folder, "The folder for motion.csv, motion.json and motion.html");
    options.add("--fraction", request_.fraction, "Which of its fractions, by its date or the beginning of its name");
    options.flag("--pdf", request_.writes_pdf, "Write the page as motion.pdf too");
    options.flag("--identify", request_.identifies, "Let the page name the patient and the input files");
    beside_.declare(options);
    options.device(device_);
    options.settings(settings_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    StartingDevice device(device_);
    StatusLine status;
    request_.common = with_settings(beside_.common(), settings_);
    request_.stop = stop;
    request_.on_image = [&](std::size_t done, std::size_t total) { status.show_count(done, total, 0, "images"); };
    const TargetMotion motion = run_motion_job(request_, device.source());
    status.clear();
    std::ranges::for_each(motion.choices, say);
    tell(motion.findings);
    show(fmt::format("{} See {}.", motion.conclusion(), (request_.folder / "motion.html").string()));
    return motion.is_stopped ? kInterrupted : motion.are_all_trusted() ? kDone : kNotTrusted;
  }

 private:
  MotionRequest request_;
  ExportOptions beside_;
  std::string device_;
  Json settings_;
};

}  // namespace

std::unique_ptr<Command> make_motion_command() { return std::make_unique<MotionCommand>(); }

}  // namespace rayfit::app
