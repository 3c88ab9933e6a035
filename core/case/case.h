#pragma once

#include <vector>

#include "core/io/json.h"
#include "core/scene/settings.h"

namespace rayfit {

inline constexpr int kCaseVersion = 1;
inline constexpr int kResultVersion = 1;

/// A case's document, with its keys checked and none of its files read yet.
class Case {
 public:
  /// Relative paths start at the folder of `file`, which need not exist.
  Case(Json document, Path file);

  /// A case file, an Autoscoper trial (.cfg), or a result file, which holds the case that it came from.
  static Case read(const Path& file);

  [[nodiscard]] const Path& file() const { return file_; }
  [[nodiscard]] Path folder() const { return file_.parent_path(); }
  [[nodiscard]] const Json& document() const { return document_; }
  [[nodiscard]] JsonValue root() const { return JsonValue(document_); }
  [[nodiscard]] const Settings& settings() const { return settings_; }

  /// The frame that the first view picks, if it picks one.
  [[nodiscard]] std::optional<int> frame() const;

  /// With these settings laid over its own.
  [[nodiscard]] Case with_settings(const Json& settings) const;
  /// The document as it must read in another folder.
  [[nodiscard]] Json document_in(const Path& other_folder) const;
  /// The files and folders that it names, once each.
  [[nodiscard]] std::vector<Path> named_paths() const;
  /// Every file that it reads, itself included.
  [[nodiscard]] std::vector<Path> input_files() const;

  /// The stated names, or else the files' own, made unique.
  [[nodiscard]] std::vector<std::string> object_names() const;
  [[nodiscard]] std::vector<std::string> view_names() const;

 private:
  Json document_;
  Path file_;
  Settings settings_;
};

/// Whether the case, or a file that it reads, has changed or gone since `output` was written.
bool has_newer_input(const Case& input, const Path& output);

}  // namespace rayfit
