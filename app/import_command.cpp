#include "app/case_options.h"
#include "app/commands.h"
#include "app/terminal.h"
#include "core/io/output.h"
#include "core/io/precious_files.h"
#include "core/io/text.h"

namespace rayfit::app {
namespace {

/// The earlier case may have been edited by hand since its import.
void back_up(const Path& file) {
  Path copy;
  for (int number = 1; copy.empty() || exists(copy); ++number) copy = fmt::format("{}.{}.bak", file.string(), number);
  std::filesystem::copy_file(file, copy);
  say(fmt::format("The earlier case differs, and is kept as {}.", copy.string()));
}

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
    check_outputs({file_}, input_files(input));
    const std::string text = format_case(input, file_.parent_path());
    if (!looks_like_a_case(file_)) {
      keep_if_precious(file_);
    } else if (read_text(file_) != text) {
      back_up(file_);
    }
    write_file(file_, text);
    fmt::print("Wrote {}. Check it with `rayfit info`.\n", file_.string());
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
