#pragma once

#include "app/radiotherapy_options.h"

namespace rayfit::app {

/// A case from a file, or put together from --folder, --volume and --view.
class CaseOptions {
 public:
  void declare(Options& options);

  [[nodiscard]] Case read() const;
  /// A case's `truth` is one pose, which does not follow --frame.
  void warn_if_truth_is_of_another_frame(const Case& input) const;

 private:
  [[nodiscard]] Case from_flags() const;
  [[nodiscard]] std::vector<ScrewEntry> screws() const;

  Path file_;
  Path volume_;
  Path mesh_;
  std::string material_;
  std::vector<Path> views_;
  std::string series_;
  Path folder_;
  std::string fraction_;
  RadiotherapyOptions radiotherapy_;
  Path initial_;
  std::string camera_;
  Path distortion_;
  std::optional<double> pixel_spacing_mm_;
  Path points_;
  Path segmentation_;
  Path screws_;
  std::optional<int> screws_to_find_;
  std::optional<double> screw_diameter_mm_;
  std::optional<double> screw_length_mm_;
  std::string motion_;
  std::optional<int> frame_;
};

}  // namespace rayfit::app
