#pragma once

#include <map>
#include <memory>

#include <optional>
#include "core/backend/device.h"
#include "core/image/survey.h"

namespace rayfit {

/// A volume on a device.
struct Grid {
  std::unique_ptr<DeviceVolume> volume;
  Affine volume_from_voxel;
  Affine voxel_from_volume;
};

/// Uploads the whole volume as it is, for pictures. `binning` tells by what factor it had to shrink to fit.
Grid upload_whole(Device& device, const Volume& volume, Tissue tissue, int& binning);

/// Tells the user that an object's volume had to shrink.
std::string binning_note(const std::string& object, int binning);

/// A volume made ready for matching: without couch or cut edges, and smoothed to any scale on demand.
/// It depends on no view, so it serves every frame and case that shares the volume.
class Model {
 public:
  Model(Device& device, std::shared_ptr<const Volume> volume, Tissue tissue, bool keep_couch);

  [[nodiscard]] bool is_made_from(const Volume* volume, Tissue tissue, bool keep_couch) const {
    return volume == volume_.get() && tissue == coarse_.tissue && keep_couch == keep_couch_;
  }
  [[nodiscard]] const Volume& volume() const { return *volume_; }
  [[nodiscard]] const Shape& shape() const { return survey_.shape; }
  /// The attenuation of dense bone.
  [[nodiscard]] double contrast() const { return contrast_; }
  [[nodiscard]] double voxel_mm() const { return voxel_mm_; }
  /// The factor by which the volume had to shrink to fit the device.
  [[nodiscard]] int binning() const { return binning_; }

  /// The copy whose voxels are nearest to this size. Soft tissue helps to find a bone but has moved since the scan, so
  /// a `fine` copy of the blend leaves it out.
  const Grid& grid(double voxel_mm, bool fine);

 private:
  /// Copies of one tissue model. Rung k has voxels sqrt(2)^k times the finest.
  struct Ladder {
    Tissue tissue = Tissue::all;
    std::map<int, Grid> rungs;
    bool needs_first = false;
  };

  const Grid& rung(Ladder& ladder, int index);
  /// Frees the full-size copies of a large volume that only served to make smaller ones.
  void trim();
  [[nodiscard]] const Volume& used() const { return binning_ > 1 ? binned_ : *volume_; }

  Device& device_;
  std::shared_ptr<const Volume> volume_;
  Volume binned_;
  bool keep_couch_;
  Survey survey_;
  double contrast_ = 0;
  double voxel_mm_ = 0;
  double finest_mm_ = 0;
  int binning_ = 1;
  Ladder coarse_;
  std::optional<Ladder> bone_;
};

}  // namespace rayfit
