#include "app/case_options.h"
#include "app/commands.h"
#include "app/terminal.h"
#include "core/io/output.h"

namespace rayfit::app {
namespace {

class ImportCommand final : public Command {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.required("-o,--output", file_, "The case file to write");
    options.device(device_);
    options.settings(settings_);
  }

  ExitStatus run(const std::stop_token& /*stop*/) override {
    check_device(device_);
    const Case input = with_settings(source_.read(), settings_);
    Outputs outputs("case", input_files(input));
    outputs.claim(file_);
    const std::string text = format_case(input, file_.parent_path());
    outputs.write(file_, text);
    warn(outputs.commit(text));
    show(fmt::format("Wrote {}. Check it with `rayfit info`.", file_.string()));
    return kDone;
  }

 private:
  CaseOptions source_;
  Path file_;
  std::string device_;
  Json settings_;
};

}  // namespace

std::unique_ptr<Command> make_import_command() { return std::make_unique<ImportCommand>(); }

}  // namespace rayfit::app
