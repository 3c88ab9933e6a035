#pragma once

#include "core/results/result_json.h"

namespace rayfit {

/// What a picture calls a case's objects and views: never after a file, as files are often named for the patient.
struct ShownNames {
  explicit ShownNames(const Case& input);

  std::vector<std::string> objects;
  std::vector<std::string> views;
};

/// A result as it may be passed on. Its texts name no input file, and nothing that is called after one. Nor do they
/// hold a name or an ID from the DICOM headers.
class AnonymousResult {
 public:
  explicit AnonymousResult(const Result& result);
  AnonymousResult(const AnonymousResult&) = delete;
  AnonymousResult& operator=(const AnonymousResult&) = delete;

  /// Its `input` is the original, whose names must not be shown.
  [[nodiscard]] const Result& result() const { return result_; }

 private:
  LoadedCase loaded_;
  Outcome outcome_;
  Result result_;
};

}  // namespace rayfit
