#pragma once

#include "core/case/case.h"

namespace rayfit {

/// A CT, and the scout views that were taken in its Frame of Reference.
struct ScoutedCt {
  Path folder;  ///< holds all its slices
  std::string series_uid;
  std::vector<Path> scouts;
  std::string scanner;  ///< its maker and model
  std::string key;      ///< a hash of its images' UIDs, which stays when the files move

  /// Of the series' largest volume, with no views. Throws InputError if its files make none.
  [[nodiscard]] Case as_case() const;
};

/// All in these trees of DICOM files, in the order of their keys. `warnings` hears of files that cannot be read.
std::vector<ScoutedCt> find_scouted_cts(std::span<const Path> folders, Warnings& warnings);

}  // namespace rayfit
