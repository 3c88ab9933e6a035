#pragma once

#include <memory>
#include <vector>

#include "core/base/image.h"
#include "core/geometry/shot.h"

namespace rayfit::bench {

inline constexpr Size3 kLargeVolume{512, 512, 400};
inline constexpr Size3 kSmallVolume{64, 64, 50};

/// Voxels that are nowhere empty, so that no ray can skip any.
std::vector<float> dense_voxels(const Size3& size);

/// The source is two volume widths from the centre, and the field there is 0.75 of the width.
/// The world is the volume's voxel grid; `degrees` turns the beam away from its z axis.
Camera bench_camera(const Size3& size, int pixels, double degrees);

/// The tasks of `count` poses within a voxel or two of each other, in a batch of one comparison.
Batch nearby_tasks(const Comparison& comparison, const Camera& camera, int count);

/// A dense volume on a device, with two views of it to score against.
class Workload {
 public:
  /// The views are scored on `pixels` squared, and so drawn with one more on each side.
  Workload(Device& device, const Size3& size, int pixels);

  [[nodiscard]] const DeviceVolume& volume() const { return *volume_; }
  [[nodiscard]] const Camera& camera(int view) const { return cameras_[view]; }

  /// From the poses to their scores in the first `views` views, each of which is a batch.
  void score(int views, int poses, Metric metric = Metric::patch_gradient);
  /// From one pose to its score and gradient in both views.
  void differentiate();
  void scan(int poses);

 private:
  [[nodiscard]] Batch batch(int view, int poses) const;

  Device& device_;
  std::unique_ptr<DeviceVolume> volume_;
  std::vector<Camera> cameras_;
  std::vector<std::unique_ptr<DeviceTarget>> targets_;
};

}  // namespace rayfit::bench
