#include "core/studies/batch.h"

#include <deque>
#include <future>
#include <set>

#include "core/base/parallel.h"
#include "core/base/work_queue.h"
#include "core/case/case_file.h"
#include "core/io/output.h"
#include "core/io/results/exports.h"
#include "core/studies/track_run.h"

namespace rayfit {
namespace {

/// A job as far as it can be taken without the device. Unless it is a track, one of `reused`, `loaded` and `error` is
/// set.
struct PreparedJob {
  std::optional<Json> reused;
  std::optional<LoadedCase> loaded;
  std::string error;
  Hashes hashes;
  double seconds = 0;
};

class JobReader {
 public:
  JobReader(const BatchFolder& folder, bool reports) : folder_(folder), reports_(reports) {}

  PreparedJob prepare(const Job& job) {
    PreparedJob prepared{.error = job.error};
    if (!job.input || job.input->is_sequence()) return prepared;
    const Stopwatch clock;
    try {
      prepared.hashes = hashes_.of(*job.input);
      std::optional<Json> result = folder_.current_result(job);
      if (result && folder_.has_same_inputs(job, *result, hashes_) && (!reports_ || exists(folder_.report_file(job)))) {
        prepared.reused = std::move(result);
      } else {
        prepared.loaded = load_case(*job.input, volumes_);
      }
    } catch (const std::exception& error) {
      prepared.error = error.what();
    }
    prepared.seconds = clock.seconds();
    return prepared;
  }

 private:
  const BatchFolder& folder_;
  bool reports_;
  InputHashes hashes_;
  VolumeCache volumes_;
};

/// Registers a job, or records why it cannot be. Returns none if it was stopped.
std::optional<JobStatus> carry_out(const Job& job, PreparedJob prepared, const BatchFolder& folder, Engine* engine,
                                   const BatchOptions& options) {
  try {
    if (prepared.loaded) {
      const Outcome outcome = engine->run(prepared.loaded->scene, job.input->settings, {options.stop, {}});
      if (outcome.cancelled) return std::nullopt;
      const Device& device = engine->device();
      const Result found{*job.input,           *prepared.loaded, outcome,        device.name(),
                         device.description(), prepared.seconds, prepared.hashes};
      std::filesystem::remove(folder.report_file(job));
      if (options.reports) Exports{.report = folder.report_file(job)}.write(found, *engine);
      const Json result = result_json(found, folder.path());
      folder.record_result(job, result);
      return status_of_result(job.name, result);
    }
  } catch (const InputError& error) {
    prepared.error = error.what();
  }
  folder.record_error(job, prepared.error);
  return JobStatus{job.name, "error", prepared.error};
}

/// Jobs pass in order from being read, through being registered, to being reported.
class BatchRun {
 public:
  BatchRun(std::span<const Job> jobs, const BatchFolder& folder, const std::function<Engine&()>& engine,
           const BatchOptions& options)
      : jobs_(jobs),
        folder_(folder),
        start_engine_(engine),
        options_(options),
        reader_(folder, options.reports),
        readers_(std::max(1, worker_thread_count() / 2), worker_thread_count()) {}

  void run() {
    for (; next_ < jobs_.size() && !options_.stop.stop_requested(); ++next_) {
      // One CT at a time is on the device.
      report_until(next_ > 0 && jobs_[next_].volume == jobs_[next_ - 1].volume ? 2 * concurrency_ - 1 : 0);
      read_ahead();
      PreparedJob prepared = reading_.front().get();
      reading_.pop_front();
      if (prepared.reused) {
        report_until(0);
        options_.on_job(status_of_result(jobs_[next_].name, *prepared.reused), true);
      } else if (jobs_[next_].input && jobs_[next_].input->is_sequence()) {
        report_until(0);
        track(jobs_[next_]);
      } else {
        begin(jobs_[next_], std::move(prepared));
      }
    }
    report_until(0);
  }

 private:
  /// It goes as far as the first job of the next CT, so that memory holds few of them at once.
  void read_ahead() {
    for (std::size_t i = next_; i < std::min(jobs_.size(), next_ + 2 * concurrency_); ++i) {
      if (i == next_ + reading_.size())
        reading_.push_back(readers_.submit([this, i] { return reader_.prepare(jobs_[i]); }));
      if (jobs_[i].volume != jobs_[next_].volume) return;
    }
  }

  void begin(const Job& job, PreparedJob prepared) {
    if (prepared.loaded && engine_ == nullptr) {
      report_until(0);
      engine_ = &start_engine_();
      concurrency_ = engine_->device().limits().concurrent_runs;
      runners_.emplace(concurrency_, concurrency_ > 1 ? 2 : worker_thread_count());
    }
    auto work = [this, &job, prepared = std::move(prepared)]() mutable {
      return carry_out(job, std::move(prepared), folder_, engine_, options_);
    };
    running_.push_back(runners_ ? runners_->submit(std::move(work))
                                : std::async(std::launch::deferred, std::move(work)));
  }

  /// A track keeps the device busy by itself.
  void track(const Job& job) {
    bool is_reused = false;
    try {
      TrackRun trial(job.input.value(), folder_.track_folder(job), {}, {}, track_volumes_);
      is_reused = !trial.track().is_stopped;
      trial.run(start_engine_, {.stop = options_.stop});
      if (trial.track().is_stopped) return;
      folder_.forget_error(job);
    } catch (const InputError& error) {
      folder_.record_error(job, error.what());
    }
    options_.on_job(folder_.status(job), is_reused);
  }

  void report_until(std::size_t still_running) {
    for (; !running_.empty() && (running_.size() > still_running || is_ready(running_.front())); running_.pop_front()) {
      if (const std::optional<JobStatus> status = running_.front().get()) options_.on_job(*status, false);
    }
  }

  std::span<const Job> jobs_;
  const BatchFolder& folder_;
  const std::function<Engine&()>& start_engine_;
  const BatchOptions& options_;
  JobReader reader_;
  VolumeCache track_volumes_;
  Engine* engine_ = nullptr;
  int concurrency_ = 1;
  std::size_t next_ = 0;
  std::deque<std::future<PreparedJob>> reading_;
  std::deque<std::future<std::optional<JobStatus>>> running_;
  WorkQueue readers_;
  std::optional<WorkQueue> runners_;
};

}  // namespace

void check_batch_outputs(std::span<const Job> jobs, const BatchFolder& folder) {
  std::set<Path> inputs;
  for (const Job& job : jobs) {
    inputs.insert(job.source);
    if (!job.input) continue;
    inputs.insert(job.input->file);
    for (const Source& source : sources_of(*job.input)) inputs.insert(source.path());
  }
  check_outputs(folder.all_files(jobs), {inputs.begin(), inputs.end()});
  check_replaceable({folder.path() / "summary.csv"}, bears_mark(folder.path() / "summary.csv", "rayfit_summary"));
  check_replaceable({folder.path() / "index.html"}, bears_mark(folder.path() / "index.html", "<title>Batch summary"));
}

void run_batch(std::span<const Job> jobs, const BatchFolder& folder, const std::function<Engine&()>& engine,
               const BatchOptions& options) {
  BatchRun(jobs, folder, engine, options).run();
}

}  // namespace rayfit
