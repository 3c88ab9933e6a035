#pragma once

#include "core/results/exports.h"

namespace rayfit {

/// Writes the files of one result together.
class ExportJob {
 public:
  /// Refuses, before the work, what could not be written after it. `maker` tells apart results of the same data that
  /// must not replace each other in silence, such as a batch's and one that was matched by hand.
  ExportJob(Exports exports, const Case& input, const LoadedCase& loaded, std::string maker = "");

  /// For the caller's own files, which are then committed with the rest.
  [[nodiscard]] Outputs& outputs() { return outputs_; }

  /// Says what was set aside or left out.
  [[nodiscard]] Warnings write(const Result& result, Engine& engine);

 private:
  Exports exports_;
  std::string maker_;
  Outputs outputs_;
};

/// Commits files of a result that the caller has written by itself.
[[nodiscard]] Warnings commit_result(const Result& result, Outputs& outputs, const std::string& maker);

}  // namespace rayfit
