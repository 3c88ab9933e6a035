#include <algorithm>

#include "app/commands.h"
#include "app/terminal.h"
#include "core/studies/batch.h"

namespace rayfit::app {
namespace {

class BatchCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.required("cases", sources_, "Case files, folders of them, or CSV tables");
    options.required("-o,--output", folder_, "The folder for results and summary; a second run carries on there");
    options.add("--shard", shard_, "Do only part K/N, with K from 1; the default in a Slurm job array is its task");
    options.flag("--reports", reports_, "Write an HTML report for each case");
    options.flag("--json", as_json_, "Print one line of JSON for each case");
    options.device(device_);
    options.settings(settings_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    const Stopwatch clock;
    StartingDevice device(device_);
    const Shard shard = Shard::parse(shard_);
    Warnings warnings;
    const std::vector<Job> all = collect_jobs(sources_, settings_, warnings);
    warn(warnings);
    const std::span<const Job> jobs = shard.of(all);
    const BatchFolder folder(folder_);
    check_batch_outputs(all, folder);

    StatusLine status;
    std::size_t done = 0;
    std::size_t reused = 0;
    std::size_t trusted = 0;
    const auto on_job = [&](const JobStatus& job, bool is_reused) {
      ++done;
      reused += is_reused ? 1 : 0;
      trusted += job.status == "trusted" ? 1 : 0;
      if (as_json_ || job.status != "trusted") status.clear();
      if (job.status != "trusted") say(fmt::format("{}: {}: {}", job.name, job.status, job.message));
      if (as_json_) print_line(job, is_reused);
      status.show_count(done, jobs.size(), reused, "cases");
    };
    run_batch(jobs, folder, [&]() -> Engine& { return device.engine(); }, {reports_, stop, on_job});
    status.clear();
    const std::vector<JobStatus> statuses = folder.summarise(all);
    say(fmt::format("{} of {} cases trusted ({} from an earlier run) in {:.1f} s; {} pending. See {}.", trusted, done,
                    reused, clock.seconds(), std::ranges::count(statuses, "pending", &JobStatus::status),
                    (folder_ / "index.html").string()));
    return done < jobs.size() ? kInterrupted : trusted == done ? kDone : kNotTrusted;
  }

 private:
  static void print_line(const JobStatus& job, bool is_reused) {
    const Json line{{"case", job.name},    {"status", job.status},   {"message", job.message},
                    {"reused", is_reused}, {"seconds", job.seconds}, {"objects", job.objects}};
    fmt::print("{}\n", line.dump(-1, ' ', false, Json::error_handler_t::replace));
    std::fflush(stdout);
  }

  std::vector<Path> sources_;
  Path folder_;
  std::string shard_;
  bool reports_ = false;
  bool as_json_ = false;
  std::string device_;
  Json settings_;
};

}  // namespace

std::unique_ptr<Command> make_batch_command() { return std::make_unique<BatchCommand>(); }

}  // namespace rayfit::app
