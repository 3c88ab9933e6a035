#include "core/studies/batch.h"

#include <future>
#include <set>

#include "core/io/output.h"
#include "core/io/pixels/format.h"
#include "core/io/results/exports.h"

namespace rayfit {
namespace {

/// A job as far as it can be taken without the device. Exactly one of `reused`, `loaded` and `error` is set.
struct PreparedJob {
  std::optional<Json> reused;
  std::optional<LoadedCase> loaded;
  std::string error;
  std::vector<std::string> hashes;
  double seconds = 0;
};

class JobReader {
 public:
  JobReader(const BatchFolder& folder, bool reports) : folder_(folder), reports_(reports) {}

  PreparedJob prepare(const Job& job) {
    PreparedJob prepared{.error = job.error};
    if (!job.input) return prepared;
    const Stopwatch clock;
    try {
      prepared.hashes = hashes_.of(*job.input);
      std::optional<Json> result = folder_.current_result(job);
      if (result && (*result)["inputs"] == stored_inputs(*job.input, prepared.hashes) &&
          (!reports_ || exists(folder_.report_file(job)))) {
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

}  // namespace

void check_batch_outputs(std::span<const Job> jobs, const BatchFolder& folder) {
  std::set<Path> inputs;
  for (const Job& job : jobs) {
    inputs.insert(job.source);
    try {
      if (!job.input) continue;
      inputs.insert(job.input->file());
      for (const Path& path : job.input->named_paths()) inputs.insert(path);
    } catch (const InputError&) {
      continue;  // the job will be refused in its turn
    }
  }
  check_outputs(folder.all_files(jobs), {inputs.begin(), inputs.end()});
}

void run_batch(std::span<const Job> jobs, const BatchFolder& folder, const std::function<Device&()>& device,
               const BatchOptions& options) {
  JobReader reader(folder, options.reports);
  const auto read_ahead = [&](std::size_t index) {
    return index < jobs.size() ? std::async(std::launch::async, [&, index] { return reader.prepare(jobs[index]); })
                               : std::future<PreparedJob>();
  };
  std::optional<Engine> engine;
  std::future<PreparedJob> reading = read_ahead(0);
  std::future<JobStatus> writing;
  const auto finish_writing = [&] {
    if (writing.valid()) options.on_job(writing.get(), false);
  };

  for (std::size_t i = 0; i < jobs.size() && !options.stop.stop_requested(); ++i) {
    const Job& job = jobs[i];
    PreparedJob prepared = reading.get();
    reading = read_ahead(i + 1);
    Json result;
    if (prepared.loaded) {
      if (!engine) engine.emplace(device());
      try {
        const Outcome outcome = engine->run(prepared.loaded->scene, job.input->settings(), {options.stop, {}});
        if (outcome.cancelled) break;
        const Result found{*job.input,       *prepared.loaded, outcome, device().name(), device().description(),
                           prepared.seconds, prepared.hashes};
        std::filesystem::remove(folder.report_file(job));
        if (options.reports) Exports{.report = folder.report_file(job)}.write(found, *engine);
        result = result_json(found, folder.path());
      } catch (const InputError& error) {
        prepared.error = error.what();
      }
    }
    finish_writing();
    if (prepared.reused) {
      options.on_job(status_of_result(job.name, *prepared.reused), true);
      continue;
    }
    writing = std::async(std::launch::async, [&folder, &job, result = std::move(result), error = prepared.error] {
      error.empty() ? folder.record_result(job, result) : folder.record_error(job, error);
      return error.empty() ? status_of_result(job.name, result) : JobStatus{job.name, "error", error};
    });
  }
  finish_writing();
}

}  // namespace rayfit
