#pragma once

#include <functional>
#include <stop_token>

#include "core/registration/engine.h"
#include "core/studies/batch_folder.h"

namespace rayfit {

struct BatchOptions {
  bool reports = false;  ///< an HTML report for each case
  std::stop_token stop;
  /// Called in the jobs' order, once each is on disk. `reused` says that an earlier run had done it.
  std::function<void(const JobStatus& job, bool reused)> on_job;
};

/// Refuses a batch that would overwrite one of its inputs, or cannot write its folder.
void check_batch_outputs(std::span<const Job> jobs, const BatchFolder& folder);

/// Runs the jobs that the folder has no current result for, as many at once as keep the device busy, while the next are
/// read. A case that cannot be read is recorded and passed over. `engine` is asked for only once it is needed.
void run_batch(std::span<const Job> jobs, const BatchFolder& folder, const std::function<Engine&()>& engine,
               const BatchOptions& options);

}  // namespace rayfit
