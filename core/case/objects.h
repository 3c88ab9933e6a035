#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/io/json.h"
#include "core/io/volume_file.h"

namespace rayfit {

/// An object's volume, cut down to its region and label.
struct ObjectVolume {
  std::shared_ptr<const Volume> volume;
  Vec3 centre;  ///< of the whole file
  std::optional<Rigid> autoscoper_from_volume;
  PatientSetUp set_up;
  Warnings warnings;
};

/// Reads objects' volumes, and keeps those of the latest case for the next one that asks for the same.
/// Several threads may use it at once.
class VolumeCache {
 public:
  std::vector<ObjectVolume> read(const std::vector<JsonValue>& objects, const Path& folder);

 private:
  std::mutex mutex_;
  std::map<std::string, ObjectVolume> kept_;
};

/// A pose as a case gives it: `world_from_volume`, or a `file` (.tfm, .tra, .csv or a result). In a file of several,
/// `object` picks one; without it, the object's own name or place in the case does.
Rigid read_pose(const JsonValue& pose, const Path& folder, const std::string& name, int index,
                const ObjectVolume& volume);

}  // namespace rayfit
