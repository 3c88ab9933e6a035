#include "core/workflow/batch/batch_job.h"

#include <atomic>
#include <deque>
#include <future>
#include <set>

#include "core/base/parallel.h"
#include "core/base/work_queue.h"
#include "core/results/xray_labels.h"
#include "core/workflow/register_job.h"
#include "core/workflow/track/track_job.h"

namespace rayfit {
namespace {

/// A case as far as it can be taken without the device. Unless it is a track, one of these is set.
struct PreparedCase {
  std::optional<Json> reused;
  std::optional<Inputs> inputs;
  Diagnostic error;
};

PreparedCase prepare(const BatchCase& item, const BatchFolder& folder, const BatchRequest& request, InputCache& cache) {
  if (!item.input || item.input->is_sequence()) return {.error = item.error};
  try {
    std::optional<Json> result = folder.current_result(item);
    if (result && folder.has_same_inputs(item, *result, cache.hashes) &&
        (!request.reports || exists(folder.report_file(item))) &&
        (!request.labels || has_xray_labels(folder.label_files(item))))
      return {.reused = std::move(result)};
    return {.inputs = read_inputs(*item.input, cache)};
  } catch (const std::exception& error) {
    return {.error = diagnostic_of(error)};
  }
}

struct FinishedCase {
  CaseStatus status;
  Warnings warnings;
};

FinishedCase record_error(const BatchCase& item, const Diagnostic& error, const BatchFolder& folder,
                          const BatchRequest& request) {
  const std::string message = request.remedies->worded(error);
  return {{.name = item.name, .status = "error", .message = message, .code = error.code},
          folder.record_error(item, message, error.code)};
}

/// Registers a case, or records why it cannot be. Returns none if it was stopped.
std::optional<FinishedCase> carry_out(const BatchCase& item, PreparedCase prepared, const BatchFolder& folder,
                                      Engine* engine, const BatchRequest& request) {
  if (!prepared.inputs) return record_error(item, prepared.error, folder, request);
  try {
    const Registered done = run_register_job(std::move(*prepared.inputs), {.control = {.stop = request.stop}}, *engine);
    if (done.outcome.cancelled) return std::nullopt;
    return FinishedCase{status_of_result(item.name, result_json(done.result(), folder.path())),
                        folder.record_result(item, done.result(), request.reports, request.labels, *engine)};
  } catch (const InputError& error) {
    return record_error(item, diagnostic_of(error), folder, request);
  }
}

/// Cases pass in order from being read, through being registered, to being reported.
class BatchRun {
 public:
  BatchRun(std::span<const BatchCase> cases, const BatchFolder& folder, const EngineSource& engine,
           const BatchRequest& request)
      : cases_(cases),
        folder_(folder),
        start_engine_(engine),
        request_(request),
        readers_(std::max(1, worker_thread_count() / 2), worker_thread_count()) {}

  /// Returns whether every case was done.
  bool run() {
    for (; next_ < cases_.size() && !request_.stop.stop_requested(); ++next_) {
      // One CT at a time is on the device.
      report_until(next_ > 0 && cases_[next_].volume == cases_[next_ - 1].volume ? kUnreported * (concurrency_ - 1) + 1
                                                                                 : 0);
      wait_for_room();
      read_ahead();
      PreparedCase prepared = reading_.front().get();
      reading_.pop_front();
      if (prepared.reused) {
        report_until(0);
        report({status_of_result(cases_[next_].name, *prepared.reused)}, true);
      } else if (cases_[next_].input && cases_[next_].input->is_sequence()) {
        report_until(0);
        track(cases_[next_]);
      } else {
        begin(cases_[next_], std::move(prepared));
      }
    }
    report_until(0);
    return reported_ == cases_.size();
  }

 private:
  static constexpr int kUnreported = 64;  ///< for each runner, so that one slow case holds up no other

  /// Only cases that are not finished hold their X-rays.
  void wait_for_room() const {
    for (int count = unfinished_; count >= 2 * concurrency_; count = unfinished_) unfinished_.wait(count);
  }

  /// It goes as far as the first case of the next CT, so that memory holds few of them at once.
  void read_ahead() {
    for (std::size_t i = next_; i < std::min(cases_.size(), next_ + 2 * concurrency_); ++i) {
      if (i == next_ + reading_.size())
        reading_.push_back(readers_.submit([this, i] { return prepare(cases_[i], folder_, request_, cache_); }));
      if (cases_[i].volume != cases_[next_].volume) return;
    }
  }

  void begin(const BatchCase& item, PreparedCase prepared) {
    if (prepared.inputs && engine_ == nullptr) {
      report_until(0);
      engine_ = &start_engine_();
      concurrency_ = engine_->device().limits().concurrent_runs;
      runners_.emplace(concurrency_, concurrency_ > 1 ? 2 : worker_thread_count());
    }
    auto work = [this, &item, prepared = std::move(prepared)]() mutable {
      return carry_out(item, std::move(prepared), folder_, engine_, request_);
    };
    if (!runners_) return running_.push_back(std::async(std::launch::deferred, std::move(work)));
    ++unfinished_;
    running_.push_back(runners_->submit([this, work = std::move(work)]() mutable {
      const auto count_off = [](std::atomic<int>* count) {
        --*count;
        count->notify_one();
      };
      const std::unique_ptr<std::atomic<int>, decltype(count_off)> at_the_end(&unfinished_);
      return work();
    }));
  }

  /// A track keeps the device busy by itself.
  void track(const BatchCase& item) {
    bool is_reused = false;
    FinishedCase finished;
    try {
      const Case& input = item.input.value();
      TrackJob job(input, {folder_.track_folder(item)}, track_volumes_);
      is_reused = !job.track().is_stopped;
      // Files that were made of the track since, with smoothing or a frame rate, stay as they are.
      if (!job.is_repeat() || !current_tallies(folder_.track_folder(item), input)) {
        TrackJob::Summary summary = job.run(start_engine_, {.stop = request_.stop});
        if (summary.is_stopped) return;
        finished.warnings = std::move(summary.warnings);
      }
      std::ranges::move(folder_.forget_error(item), std::back_inserter(finished.warnings));
      finished.status = folder_.status(item);
    } catch (const InputError& error) {
      finished = record_error(item, diagnostic_of(error), folder_, request_);
    }
    report(finished, is_reused);
  }

  void report(const FinishedCase& finished, bool is_reused) {
    ++reported_;
    if (request_.on_warnings && !finished.warnings.empty()) request_.on_warnings(finished.warnings);
    if (request_.on_case) request_.on_case(finished.status, is_reused, cases_.size());
  }

  void report_until(std::size_t still_running) {
    for (; !running_.empty() && (running_.size() > still_running || is_ready(running_.front())); running_.pop_front()) {
      if (const std::optional<FinishedCase> finished = running_.front().get()) report(*finished, false);
    }
  }

  std::span<const BatchCase> cases_;
  const BatchFolder& folder_;
  const EngineSource& start_engine_;
  const BatchRequest& request_;
  InputCache cache_;
  VolumeCache track_volumes_;
  Engine* engine_ = nullptr;
  int concurrency_ = 1;
  std::atomic<int> unfinished_ = 0;
  std::size_t next_ = 0;
  std::size_t reported_ = 0;
  std::deque<std::future<PreparedCase>> reading_;
  std::deque<std::future<std::optional<FinishedCase>>> running_;
  WorkQueue readers_;
  std::optional<WorkQueue> runners_;
};

}  // namespace

BatchSummary run_batch_job(const BatchRequest& request, const EngineSource& engine) {
  if (request.sources.empty() || request.folder.empty())
    throw InputError("a batch needs its cases and an output folder");
  const auto tell = [&](Warnings& warnings) {
    if (request.on_warnings && !warnings.empty()) request.on_warnings(std::exchange(warnings, {}));
  };
  Warnings warnings;
  const std::vector<BatchCase> all = collect_cases(request.sources, request.settings, request.common, warnings);
  tell(warnings);
  const BatchFolder folder(request.folder, request.writes_pdf);
  folder.claim(all);
  const bool is_whole = BatchRun(request.shard.of(all), folder, engine, request).run();
  BatchSummary summary{folder.summarise(all, warnings), !is_whole};
  tell(warnings);
  return summary;
}

}  // namespace rayfit
