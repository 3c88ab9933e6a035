#pragma once

#include "core/backend/tensor_device.h"

namespace rayfit::cpu {

/// One copy serves every marching axis.
class LabelledVoxels final : public DeviceVolume {
 public:
  explicit LabelledVoxels(LabelUpload upload);

  void cast(const LabelCasts& casts) const;
  void weigh(const LabelCasts& casts, const Projections& batch, float* weighed_sources) const;

 private:
  /// Calls `visit(planes, ray, index, x, y)` for every pixel.
  template <class Visit>
  void for_each_ray(const LabelCasts& casts, const Visit& visit) const;

  Size3 room_;  ///< with an empty border, one voxel before and two after
  std::vector<std::uint32_t> texels_;
  std::vector<int> first_;
  std::vector<int> channels_;
};

}  // namespace rayfit::cpu
