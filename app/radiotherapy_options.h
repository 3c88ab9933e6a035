#pragma once

#include "app/command.h"

namespace rayfit::app {

/// The flags that mirror a case's `radiotherapy` and its objects' `markers`.
class RadiotherapyOptions {
 public:
  /// A command that has tolerances of its own goes without those.
  void declare(Options& options, bool with_tolerances = true);
  /// Lays those that were given over the case's own.
  void apply(Case& input) const;

 private:
  void apply_markers(Case& input) const;

  std::string markers_;
  std::vector<double> marker_mm_;
  std::vector<double> expected_;
  bool is_simultaneous_ = false;
  Path plan_;
  std::vector<double> isocentre_;
  std::string position_;
  Path structures_;
  std::vector<std::string> contours_;
  std::string match_;
  std::optional<double> margin_mm_;
  std::optional<int> couch_axes_;
  std::optional<double> tolerance_mm_;
  std::optional<double> tolerance_degrees_;
};

/// What may be given beside a planning system's export.
class ExportOptions {
 public:
  void declare(Options& options, bool with_tolerances = true);
  [[nodiscard]] Case common() const;

 private:
  Path volume_;
  std::string series_;
  RadiotherapyOptions radiotherapy_;
};

}  // namespace rayfit::app
