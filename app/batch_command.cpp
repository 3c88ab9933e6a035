#include <algorithm>

#include "app/commands.h"
#include "app/radiotherapy_options.h"
#include "app/remedies.h"
#include "app/terminal.h"
#include "core/workflow/batch/batch_job.h"

namespace rayfit::app {
namespace {

class BatchCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.required("cases", request_.sources,
                     "Case files, folders of them, CSV tables, or a planning system's export of many days");
    options.required("-o,--output", request_.folder,
                     "The folder for results and summary; a second run carries on there");
    options.add("--shard", shard_, "Do only part K/N, with K from 1; the default in a Slurm job array is its task");
    options.flag("--labels", request_.labels, "Write each case's X-rays with the masks and points that are trusted");
    options.flag("--reports", request_.reports, "Write an HTML report for each case");
    options.flag("--json", as_json_, "Print one line of JSON for each case");
    options.flag("--pdf", request_.writes_pdf, "Write the summary's page as index.pdf too");
    beside_.declare(options);
    options.device(device_);
    options.settings(request_.settings);
  }

  ExitStatus run(const std::stop_token& stop) override {
    const Stopwatch clock;
    StartingDevice device(device_);
    StatusLine status;
    std::size_t done = 0;
    std::size_t reused = 0;
    std::size_t trusted = 0;
    request_.on_case = [&](const CaseStatus& item, bool is_reused, std::size_t cases) {
      ++done;
      reused += is_reused ? 1 : 0;
      trusted += item.status == "trusted" ? 1 : 0;
      if (as_json_ || item.status != "trusted") status.clear();
      if (item.status != "trusted") say(fmt::format("{}: {}: {}", item.name, item.status, item.message));
      if (as_json_) print_line(item, is_reused);
      status.show_count(done, cases, reused, "cases");
    };
    request_.on_warnings = [&](const Warnings& warnings) {
      status.clear();
      warn(warnings);
    };
    request_.common = beside_.common();
    request_.shard = Shard::parse(shard_);
    request_.remedies = &remedies();
    request_.stop = stop;
    const BatchSummary summary = run_batch_job(request_, device.source());
    status.clear();
    say(fmt::format("{} of {} cases trusted ({} from an earlier run) in {:.1f} s; {} pending. See {}.", trusted, done,
                    reused, clock.seconds(), std::ranges::count(summary.statuses, "pending", &CaseStatus::status),
                    (request_.folder / "index.html").string()));
    return summary.is_stopped ? kInterrupted : trusted == done ? kDone : kNotTrusted;
  }

 private:
  static void print_line(const CaseStatus& item, bool is_reused) {
    const Json line{{"case", item.name},   {"status", item.status},   {"message", item.message},
                    {"reused", is_reused}, {"seconds", item.seconds}, {"objects", item.objects}};
    fmt::print("{}\n", line.dump(-1, ' ', false, Json::error_handler_t::replace));
    std::fflush(stdout);
  }

  BatchRequest request_;
  ExportOptions beside_;
  std::string shard_;

  bool as_json_ = false;
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_batch_command() { return std::make_unique<BatchCommand>(); }

}  // namespace rayfit::app
