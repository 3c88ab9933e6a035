#pragma once

#include <span>

#include "core/io/results/result_json.h"
#include "core/studies/jobs.h"

namespace rayfit {

/// How a job stands, as the output folder has it.
struct JobStatus {
  std::string name;
  std::string status;  ///< the worst verdict, or "error", or "pending"
  std::string message;
  Json objects = Json::array();  ///< as in the result file
  double seconds = 0;
  bool is_track = false;
};

/// A batch's output folder. It is all the state that a batch has, so several shards can share one.
class BatchFolder {
 public:
  explicit BatchFolder(Path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const Path& path() const { return folder_; }
  [[nodiscard]] Path result_file(const Job& job) const { return folder_ / (job.name + ".result.json"); }
  [[nodiscard]] Path report_file(const Job& job) const { return folder_ / (job.name + ".report.html"); }
  [[nodiscard]] Path track_folder(const Job& job) const { return folder_ / (job.name + ".track"); }
  [[nodiscard]] std::vector<Path> all_files(std::span<const Job> jobs) const;

  /// The job's result, if there is a whole one for its case and settings as they now stand.
  [[nodiscard]] std::optional<Json> current_result(const Job& job) const;
  /// Whether such a result was made from what the job's sources now hold.
  [[nodiscard]] bool has_same_inputs(const Job& job, const Json& result, InputHashes& hashes) const;
  [[nodiscard]] JobStatus status(const Job& job) const;

  void record_result(const Job& job, const Json& result) const;
  void forget_error(const Job& job) const;
  /// An older result is kept, under a name that cannot be taken for a current one.
  void record_error(const Job& job, const std::string& message) const;

  /// Writes summary.csv and index.html for all jobs, whichever shard ran them, and returns how they stand.
  std::vector<JobStatus> summarise(std::span<const Job> jobs) const;

 private:
  [[nodiscard]] Path error_file(const Job& job) const { return folder_ / (job.name + ".error.json"); }
  [[nodiscard]] Path outdated_file(const Job& job) const { return folder_ / (job.name + ".outdated.json"); }

  Path folder_;
};

JobStatus status_of_result(const std::string& name, const Json& result);

}  // namespace rayfit
