#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/case/case.h"
#include "core/image/label_map.h"

namespace rayfit {

/// An object's volume, cut down to its region and label.
struct ObjectVolume {
  std::shared_ptr<const Volume> volume;
  Vec3 centre;  ///< of the whole file
  std::optional<Rigid> autoscoper_from_volume;
  PatientSetUp set_up;
  Warnings warnings;
  SliceGrid grid;                       ///< of the whole file
  std::shared_ptr<const Volume> whole;  ///< if it is a CT that a label or a region has cut down
  std::optional<PatientKey> patient_of_labels;
  std::shared_ptr<const LabelMap> segmentation;  ///< optional; on the grid of `volume`
  std::optional<PatientKey> patient_of_segmentation;
};

/// Reads objects' volumes, and keeps those of the latest case for the next one that asks for the same.
/// Several threads may use it at once.
class VolumeCache {
 public:
  std::vector<ObjectVolume> read(std::span<const ObjectEntry> objects);

 private:
  std::mutex mutex_;
  std::map<std::string, ObjectVolume> kept_;
};

}  // namespace rayfit
