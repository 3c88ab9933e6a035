#pragma once

#include "core/case/case.h"

namespace rayfit::gui {

/// A case while its objects and views are being changed. It need not be valid.
struct Draft {
  static constexpr int kNew = -1;

  explicit Draft(Case from = {.file = "the case"});

  /// Each keeps joints and landmarks in step.
  void add_object(ObjectEntry object);
  void remove_object(std::size_t index);
  void set_volume(std::size_t index, const Source& volume);
  void rename_object(std::size_t index, const std::string& name);
  /// An object of several labels becomes one for each.
  void split_labels(std::size_t index);
  void add_view(ViewEntry view);
  void remove_view(std::size_t index);
  void add_joint();

  /// Takes in files and folders as what they hold: volumes, meshes, X-rays, videos, calibrations, points, or a planning
  /// system's export. Returns a line on each thing that it chose, or could not take.
  std::vector<std::string> take(const std::vector<Path>& paths);

  /// Takes one set of images from the export that left the choice open.
  std::vector<std::string> take_fraction(const std::string& name);

  Case input;
  std::vector<int> object_origins;  ///< each one's index in the case that this was made from, or `kNew`
  std::vector<int> view_origins;
  /// An export of several set-ups, with the name and the description of each.
  Path open_export;
  std::vector<std::pair<std::string, std::string>> fractions;
};

/// Relative, so that a saved case can move together with its files.
inline Source relative_source(const Path& path) { return std::filesystem::proximate(path); }

}  // namespace rayfit::gui
