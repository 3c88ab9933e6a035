#pragma once

#include "core/case/remedies.h"
#include "core/workflow/batch/batch_folder.h"
#include "core/workflow/inputs.h"
#include "core/workflow/shard.h"

namespace rayfit {

struct BatchRequest {
  std::vector<Path> sources;  ///< case files, folders of them and tables
  Path folder;
  Json settings = Json::object();  ///< laid over each case's own
  Shard shard;
  bool reports = false;                            ///< an HTML report for each case
  const Remedies* remedies = &remedies_in_keys();  ///< for the errors that are stored
  std::stop_token stop;
  Case common;              ///< what the cases of a planning system's export are given beside it
  bool writes_pdf = false;  ///< of the summary's page
  bool labels = false;      ///< each case's X-rays with their masks and landmarks

  // These are called on the caller's thread.
  /// In the cases' order, once each is on disk. `reused` says that an earlier run had done it; `cases` counts the
  /// shard's.
  std::function<void(const CaseStatus& item, bool reused, std::size_t cases)> on_case;
  std::function<void(const Warnings& warnings)> on_warnings;
};

struct BatchSummary {
  std::vector<CaseStatus> statuses;  ///< as in summary.csv
  bool is_stopped = false;
};

/// Runs the cases that the folder has no current result for, as many at once as keep the device busy, while the next
/// are read, and then writes the summary. A case that cannot be read is recorded and passed over.
BatchSummary run_batch_job(const BatchRequest& request, const EngineSource& engine);

}  // namespace rayfit
