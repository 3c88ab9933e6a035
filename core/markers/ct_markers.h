#pragma once

#include <optional>

#include "core/image/volume.h"

namespace rayfit {

/// A small, dense thing in a volume.
struct Blob {
  Vec3 centre;
  double width_mm = 0;  ///< of a ball as large as its brightest part, which the scanner's blur has widened
  float peak = 0;
  double mass = 0;  ///< its values above those around it, added up; gold has several times that of a titanium clip
  bool is_in_soft_tissue = false;    ///< and neither in bone or a tooth, nor on the skin
  bool borders_soft_tissue = false;  ///< as a seed beside a bone still does
  Eigen::AlignedBox3d box;           ///< that holds it with its blur
  float around = 0;
};

/// The compact pieces whose voxels reach `least`, within a box in the volume's frame. Wires and implants are left out.
std::vector<Blob> blobs_in(const Volume& volume, const Eigen::AlignedBox3d& box, float least);

/// The value that only metal reaches.
float metal_value(const Volume& volume);

/// The blob that a point was put on, if there is any. It need only stand out from what is around it.
std::optional<Blob> blob_at(const Volume& volume, const Vec3& point);

/// With each blob replaced by what is around it.
Volume without_blobs(Volume volume, std::span<const Blob> blobs);

}  // namespace rayfit
