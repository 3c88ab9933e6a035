#pragma once

#include "core/case/objects.h"

namespace rayfit {

/// Reads the poses that entries give their objects. Each file is parsed once.
class PoseReader {
 public:
  explicit PoseReader(Warnings& warnings) : warnings_(warnings) {}

  /// For the object with this name and place in its case.
  Rigid read(const PoseEntry& pose, const std::string& name, int index, const ObjectVolume& volume);

 private:
  /// By frame, each with its object's name if the file gives one. A file with no frames has all under -1.
  using Poses = std::map<int, std::vector<std::pair<std::string, std::optional<Rigid>>>>;

  const Poses& poses_in(const PoseFile& entry);

  Warnings& warnings_;
  std::map<std::tuple<Path, LengthUnit, bool>, Poses> files_;
  std::map<std::pair<Path, std::size_t>, std::string> takers_;  ///< of each column of a .tra
};

}  // namespace rayfit
