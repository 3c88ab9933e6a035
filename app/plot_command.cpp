#include "app/commands.h"
#include "app/terminal.h"
#include "core/workflow/curves/figures.h"

namespace rayfit::app {
namespace {

class PlotCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.required("trials", request_.trials, "Tracks' folders, or their curves.csv");
    options.required("-o,--output", request_.output, "The SVG file");
    options.add("--curve", request_.curves,
                "A column of curves.csv, or enough of its words, such as flexion; may be repeated");
    options.add("--against", request_.against, "time, frame or another curve");
    options.add("--label", request_.labels, "For each trial in turn, in place of its number");
    options.device(device_);
  }

  ExitStatus run(const std::stop_token& /*stop*/) override {
    check_device(device_);
    if (request_.curves.empty()) throw InputError("name a column of curves.csv with --curve");
    const Warnings warnings = run_figure_job(request_);
    warn(warnings);
    show(fmt::format("See {}.", request_.output.string()));
    return std::ranges::count(warnings, Code::inputs_changed, &Diagnostic::code) > 0 ? kNotTrusted : kDone;
  }

 private:
  FigureRequest request_;
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_plot_command() { return std::make_unique<PlotCommand>(); }

}  // namespace rayfit::app
