#pragma once

#include "core/case/objects.h"

namespace rayfit {

/// Reads the poses that entries give their objects. Each file is parsed once.
class PoseReader {
 public:
  /// `names` are those of the case's objects.
  PoseReader(std::vector<std::string> names, Warnings& warnings) : names_(std::move(names)), warnings_(warnings) {}

  Rigid read(const PoseEntry& pose, int object, const ObjectVolume& volume);

  struct Found {
    Rigid world_from_volume;
    std::ptrdiff_t place;  ///< among the file's objects
    bool stands;           ///< as `TrackPoint::stands`
  };
  Found find(const PoseFile& entry, int object, const ObjectVolume& volume);
  [[nodiscard]] bool has_several_frames(const PoseFile& entry);

 private:
  struct Stored {
    std::string name;  ///< if the file gives one
    std::optional<Rigid> pose;
    bool stands = true;
  };
  /// By frame. A file with no frames has all under -1.
  using Poses = std::map<int, std::vector<Stored>>;

  const Poses& poses_in(const PoseFile& entry);

  std::vector<std::string> names_;
  Warnings& warnings_;
  std::map<std::tuple<Path, LengthUnit, bool>, Poses> files_;
  std::map<std::pair<Path, std::size_t>, std::string> takers_;  ///< of each column of a .tra
};

}  // namespace rayfit
