#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "core/geometry/deformation.h"
#include "core/geometry/shot.h"
#include "core/image/survey.h"
#include "core/scene/scene.h"

namespace rayfit {

/// A volume on a device.
struct Grid {
  Grid(std::unique_ptr<DeviceVolume> on_device, const Affine& frame);

  [[nodiscard]] PlacedGrid placed(const Affine& volume_from_world) const {
    return {voxel_from_volume * volume_from_world, gram, volume->size()};
  }
  [[nodiscard]] std::vector<RenderPass> passes(const Camera& camera, const Rigid& world_from_volume,
                                               float opacity = 0) const;
  [[nodiscard]] DeviceDeformation upload(Device& device, const Deformation& deformation) const;
  [[nodiscard]] Eigen::AlignedBox2d footprint(const Camera& camera, const Affine& world_from_volume) const {
    return projected_box(camera, world_from_volume * volume_from_voxel, volume->size());
  }

  std::unique_ptr<DeviceVolume> volume;
  Affine volume_from_voxel;
  Affine voxel_from_volume;
  Mat3 gram;
};

/// The opacity at which a volume is drawn until one is fitted; 0 unless it is metal.
float usual_opacity(const Volume& volume);

/// For each object, the factor by which its volume must shrink for all of them to fit the device.
/// Throws OutOfDeviceMemory if no sensible one will do.
std::vector<int> binnings_to_fit(const Device& device, std::span<const Object> objects);

/// Tells the user that an object's volume had to shrink.
std::string binning_note(const std::string& object, int binning);

/// Uploads the whole volume as it is, for images.
Grid upload_whole(Device& device, const Volume& volume, Tissue tissue, int binning = 1);

struct ModelOptions {
  Tissue tissue = Tissue::blend;
  bool keep_couch = false;
  int binning = 1;

  std::optional<std::array<Vec3, 2>> focus;  ///< the corners of a box; the shape is then that of the bone within it

  bool is_constrained = false;  ///< then the rest of its CT is drawn around it, and its cut faces must stay as they are

  bool operator==(const ModelOptions&) const = default;
};

/// A volume made ready for matching: without couch or cut edges, and smoothed to any scale on demand.
/// It depends on no view, so it serves every frame and case that shares the volume, on any number of threads.
class Model {
 public:
  /// `known` saves surveying the volume again, and must be the survey that these options would give.
  Model(Device& device, std::shared_ptr<const Volume> volume, const ModelOptions& options = {},
        const Survey* known = nullptr);

  [[nodiscard]] const Volume& volume() const { return *volume_; }
  [[nodiscard]] const ModelOptions& options() const { return options_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// The attenuation of dense bone.
  [[nodiscard]] double contrast() const { return contrast_; }
  [[nodiscard]] double voxel_mm() const { return voxel_mm_; }

  /// The copy whose voxels are nearest to this size. Soft tissue helps to find a bone but has moved since the scan, so
  /// a `fine` copy of the blend leaves it out.
  const Grid& grid(double voxel_mm, bool fine) const;

  /// What the fine copies hold around a point, fading out towards `radius_mm`. Its shape has no points if that is no
  /// bone.
  [[nodiscard]] std::unique_ptr<Model> part(const Vec3& centre, double radius_mm) const;

 private:
  /// Copies of one tissue model. Copy k has voxels sqrt(2)^k times the finest.
  using Scales = std::map<int, Grid>;

  const Grid& scale(Scales& scales, int index) const;
  [[nodiscard]] float fine_attenuation(const Eigen::Vector3i& voxel) const;

  Device& device_;
  std::shared_ptr<const Volume> volume_;
  ModelOptions options_;
  Survey survey_;
  VolumeUpload upload_;  ///< without its voxels
  TissueRule fine_tissue_;
  Shape shape_;
  double contrast_ = 0;
  double voxel_mm_ = 0;
  double finest_mm_ = 0;
  mutable std::mutex mutex_;
  mutable std::deque<Scales> tissues_;  ///< the chosen one, and then bone alone if that differs
};

}  // namespace rayfit
