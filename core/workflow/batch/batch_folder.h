#pragma once

#include <span>

#include "core/results/exports.h"
#include "core/workflow/batch/batch_cases.h"

namespace rayfit {

/// How a case stands, as the output folder has it.
struct CaseStatus {
  std::string name;
  std::string status;  ///< the worst verdict, or "error", or "pending"
  std::string message;
  Json objects = Json::array();  ///< as in the result file
  double seconds = 0;
  bool is_track = false;
  Code code = Code::bad_input;  ///< of an error

  [[nodiscard]] std::string error_code() const { return status == "error" ? name_of(code) : ""; }
};

/// A batch's output folder. It is all the state that a batch has, so several shards can share one.
class BatchFolder {
 public:
  explicit BatchFolder(Path folder, bool writes_pdf = false) : folder_(std::move(folder)), writes_pdf_(writes_pdf) {}

  [[nodiscard]] const Path& path() const { return folder_; }
  [[nodiscard]] Path result_file(const BatchCase& item) const { return folder_ / (item.name + ".result.json"); }
  [[nodiscard]] Path report_file(const BatchCase& item) const { return folder_ / (item.name + ".report.html"); }
  /// The annotations first.
  [[nodiscard]] std::vector<Path> label_files(const BatchCase& item) const;
  [[nodiscard]] Path track_folder(const BatchCase& item) const { return folder_ / (item.name + ".track"); }

  /// Refuses a batch that would overwrite one of its inputs or a stranger's file, or cannot write its folder.
  void claim(std::span<const BatchCase> cases) const;
  /// The guard for files whose names are claimed.
  [[nodiscard]] static Outputs outputs();

  /// The case's result, if there is a whole one for its case and settings as they now stand.
  [[nodiscard]] std::optional<Json> current_result(const BatchCase& item) const;
  /// Whether such a result was made from what the case's sources now hold.
  [[nodiscard]] bool has_same_inputs(const BatchCase& item, const Json& result, InputHashes& hashes) const;
  [[nodiscard]] CaseStatus status(const BatchCase& item) const;

  // Each of these says what it has set aside.
  /// Writes the result, with its report and its labels if they are asked for.
  [[nodiscard]] Warnings record_result(const BatchCase& item, const Result& result, bool reports, bool labels,
                                       Engine& engine) const;
  [[nodiscard]] Warnings forget_error(const BatchCase& item) const;
  /// An older result is kept, under a name that cannot be taken for a current one.
  [[nodiscard]] Warnings record_error(const BatchCase& item, const std::string& message, Code code) const;

  /// Writes summary.csv and index.html, and returns how the cases stand: these, whichever shard ran them, and all that
  /// earlier batches left in the folder.
  std::vector<CaseStatus> summarise(std::span<const BatchCase> cases, Warnings& warnings) const;

 private:
  [[nodiscard]] std::optional<CaseStatus> stored_error(const BatchCase& item) const;
  /// Of a case that is not among this batch's. None if the files under its name are not rayfit's.
  [[nodiscard]] std::optional<CaseStatus> earlier_status(const std::string& name, InputHashes& hashes) const;
  [[nodiscard]] std::set<std::string> stored_names() const;
  [[nodiscard]] Path error_file(const BatchCase& item) const { return folder_ / (item.name + ".error.json"); }
  [[nodiscard]] Path outdated_file(const BatchCase& item) const { return folder_ / (item.name + ".outdated.json"); }

  Path folder_;
  bool writes_pdf_;
};

CaseStatus status_of_result(const std::string& name, const Json& result);

}  // namespace rayfit
