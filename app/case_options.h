#pragma once

#include "app/command.h"

namespace rayfit::app {

/// A case from a file, or put together from --volume and --view.
class CaseOptions {
 public:
  void declare(Options& options);
  /// Also the flags for one frame of a sequence, and for a start from a file.
  void declare_start(Options& options);

  [[nodiscard]] Case read() const;

 private:
  [[nodiscard]] Case from_flags() const;

  Path file_;
  Path volume_;
  std::vector<Path> views_;
  std::string series_;
  Path plan_;
  std::vector<double> isocentre_;
  Path initial_;
  std::optional<int> frame_;
};

}  // namespace rayfit::app
