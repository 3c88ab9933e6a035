#include "app/commands.h"
#include "app/radiotherapy_options.h"
#include "app/terminal.h"
#include "core/workflow/treatment/commissioning.h"

namespace rayfit::app {
namespace {

class CommissionCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.add("phantom", request_.phantom, "A phantom's export, with a set of images for each position of the couch");
    options.required("-o,--output", request_.folder, "The folder for commissioning.json and commissioning.html");
    options.add("--applied", request_.applied, "A table of the couch's shifts, in place of the images' read-outs");
    options.add("--ball", request_.ball, "A folder of RT Images of a ball bearing at the isocentre");
    options.add("--ball-mm", request_.ball_mm, "Its diameter", 0.5, 20);
    options.flag("--stereotactic", request_.is_stereotactic,
                 "Take the tolerances for SRS and SBRT: 1 mm and 0.5 degrees, in place of 2 and 1");
    options.flag("--pdf", request_.writes_pdf, "Write the page as commissioning.pdf too");
    beside_.declare(options, false);
    options.device(device_);
    options.settings(settings_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    StartingDevice device(device_);
    request_.common = with_settings(beside_.common(), settings_);
    request_.stop = stop;
    const Commissioning done = run_commissioning_job(request_, device.source());
    tell(done.findings);
    for (const MachineCheck& check : done.checks) {
      if (check.state() == CheckState::passed) continue;
      show(fmt::format(
          "{}, {}, {}: {}, for {:.2f} {}: {}", name_of(check.kind), check.of, check.what,
          check.measured ? fmt::format("{:.2f} ± {:.2f}", *check.measured, check.half_width) : "not measured",
          check.nominal, check.unit, name_of(check.state())));
    }
    show(fmt::format("{} See {}.", done.conclusion(), (request_.folder / "commissioning.html").string()));
    return done.is_stopped ? kInterrupted : done.state() == CheckState::passed ? kDone : kNotTrusted;
  }

 private:
  CommissioningRequest request_;
  ExportOptions beside_;
  std::string device_;
  Json settings_;
};

}  // namespace

std::unique_ptr<Command> make_commission_command() { return std::make_unique<CommissionCommand>(); }

}  // namespace rayfit::app
