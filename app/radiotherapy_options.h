#pragma once

#include "app/command.h"

namespace rayfit::app {

/// The flags that mirror a case's `radiotherapy`.
class RadiotherapyOptions {
 public:
  void declare(Options& options);
  /// Lays those that were given over the case's own.
  void apply(Case& input) const;

 private:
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

}  // namespace rayfit::app
