#pragma once

#include "core/io/json.h"
#include "core/workflow/inputs.h"
#include "core/workflow/shard.h"
#include "core/workflow/studies/validation_table.h"

namespace rayfit {

struct ValidationRequest {
  std::vector<Path> trees;  ///< of DICOM files
  Path folder;
  Json settings = Json::object();
  CaptureOptions trials{.distances_mm = {5, 15, kNoInitialPose}, .starts = 1, .right_mm = 4};
  Shard shard;
  std::stop_token stop;
  /// After each of the shard's CTs. `reused` says that an earlier run had done it.
  std::function<void(bool reused, std::size_t cts)> on_ct;
  std::function<void(const Warnings& warnings)> on_warnings;
};

struct ValidationSummary {
  std::vector<ValidationRow> rows;  ///< of all shards so far
  int pending = 0;                  ///< CTs
};

/// Registers each CT of the trees to each of its scouts, and to two that cross, and measures that against the scanner's
/// own pose. It passes over those that the folder has rows for, and then writes the table and the page.
ValidationSummary run_validation_job(const ValidationRequest& request, const EngineSource& engine);

}  // namespace rayfit
