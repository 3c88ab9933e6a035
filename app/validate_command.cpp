#include <algorithm>

#include "app/commands.h"
#include "app/terminal.h"
#include "core/workflow/studies/validation_job.h"

namespace rayfit::app {
namespace {

class ValidateCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.required("folders", request_.trees, "Trees of DICOM files, with CTs and their scout views");
    options.required("-o,--output", request_.folder,
                     "The folder for validation.csv and index.html; a second run carries on there");
    options.add("--starts", request_.trials.starts,
                "Trials at 5 mm, at 15 mm and with no initial pose, for each scout and pair", 1, 1000);
    options.add("--right-mm", request_.trials.right_mm, "A result is right within this distance", 1e-3, 1e3);
    options.add("--shard", shard_, "Do only part K/N, with K from 1; the default in a Slurm job array is its task");
    options.device(device_);
    options.settings(request_.settings);
  }

  ExitStatus run(const std::stop_token& stop) override {
    StartingDevice device(device_);
    StatusLine status;
    std::size_t done = 0;
    std::size_t reused = 0;
    request_.on_ct = [&](bool is_reused, std::size_t cts) {
      status.show_count(++done, cts, reused += is_reused ? 1 : 0, "CTs");
    };
    request_.on_warnings = [&](const Warnings& warnings) {
      status.clear();
      warn(warnings);
    };
    request_.shard = Shard::parse(shard_);
    request_.stop = stop;
    const ValidationSummary summary = run_validation_job(request_, device.source());
    status.clear();
    const auto count = [&](const auto& is_counted) { return std::ranges::count_if(summary.rows, is_counted); };
    const auto errors = count([](const ValidationRow& row) { return !row.error.empty(); });
    say(fmt::format(
        "{} of {} registrations right, and {} wrong but trusted; {} not tried. {} CTs done ({} by an earlier run), {} "
        "pending. See {}.",
        count([](const ValidationRow& row) { return row.trial.is_right; }), std::ssize(summary.rows) - errors,
        count([](const ValidationRow& row) { return !row.trial.is_right && row.trial.verdict == Verdict::trusted; }),
        errors, done, reused, summary.pending, (request_.folder / "index.html").string()));
    return stop.stop_requested() ? kInterrupted : errors > 0 ? kNotTrusted : kDone;
  }

 private:
  ValidationRequest request_;
  std::string shard_;
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_validate_command() { return std::make_unique<ValidateCommand>(); }

}  // namespace rayfit::app
