#pragma once

#include <cstdint>
#include <vector>

#include "core/image/roundness.h"

namespace rayfit {

/// Where an object's bone is, in the volume's frame.
struct Shape {
  std::vector<Vec3> points;       ///< drawn by bone density, in random order; none if the volume is empty
  std::vector<Vec3> many_points;  ///< the same, for views that show little of the bone
  Vec3 centroid = Vec3::Zero();
  Mat3 axes = Mat3::Identity();         ///< principal axes as columns, the longest first
  Vec3 lengths = Vec3::Zero();          ///< along them, of a box with the same spread
  std::optional<RoundAxis> round_axis;  ///< of an implant that is a solid of revolution
  std::optional<Rigid> mirror;          ///< of one that is its own mirror image

  /// A few of `points`, for cheap distances.
  [[nodiscard]] std::span<const Vec3> few_points() const {
    return std::span(points).first(std::min<std::size_t>(points.size(), 24));
  }
  /// To the nearest of `many_points`.
  [[nodiscard]] double distance_to(const Vec3& place) const;
  /// Of the poses that look just as `pose` does, the one nearest to `other`.
  [[nodiscard]] Rigid alike(const Rigid& pose, const Rigid& other) const {
    return round_axis ? round_axis->turned_towards(pose, other) : pose;
  }
};

/// What a sparse look at a volume tells about how to register it.
struct Survey {
  Shape shape;
  Size3 begin{};  ///< the box of voxels that holds the patient
  Size3 size{};
  /// Whether the scan cuts through the object at the box's low and high faces. Such an edge is in no X-ray.
  std::array<bool, 3> cut_low{};
  std::array<bool, 3> cut_high{};
  std::vector<std::uint8_t> keep;  ///< see VolumeUpload; it leaves out the couch
  Size3 keep_size{};
  Size3 cell{1, 1, 1};
  float bone_value = 0;  ///< a typical stored value of dense bone
};

Survey survey_volume(const Volume& volume, bool keep_couch);

}  // namespace rayfit
