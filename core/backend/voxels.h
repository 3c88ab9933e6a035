#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "core/backend/ray.h"

namespace rayfit {

RAYFIT_HOST_DEVICE std::size_t voxel_count(const Size3& size) {
  return static_cast<std::size_t>(size[0]) * static_cast<std::size_t>(size[1]) * static_cast<std::size_t>(size[2]);
}

RAYFIT_HOST_DEVICE std::size_t voxel_index(const Size3& size, int x, int y, int z) {
  return (static_cast<std::size_t>(z) * size[1] + y) * size[0] + x;
}

/// Turns a stored value into a density, in which 0 is empty.
struct DensityRule {
  float scale = 1.0F;
  float offset = 0.0F;

  RAYFIT_HOST_DEVICE float operator()(float stored) const {
    const float linear = stored * scale + offset;
    return linear > 0.0F ? linear : 0.0F;
  }
};

/// Turns a density into attenuation. Density up to `knee` is soft tissue and counts by `soft_weight`.
struct TissueRule {
  float knee = 0.0F;
  float soft_weight = 1.0F;

  RAYFIT_HOST_DEVICE float operator()(float density) const {
    const float soft = density < knee ? density : knee;
    return soft_weight * soft + (density - soft);
  }
};

/// Host voxels, and how a device turns them into the attenuation that it casts rays through.
struct VolumeUpload {
  const float* voxels = nullptr;
  Size3 stored_size{};
  Size3 begin{};  ///< only the box at `begin` of `size` is uploaded
  Size3 size{};
  DensityRule density;
  float highest = 1.0F;  ///< no density is above this
  /// Voxels over which attenuation fades out towards each low and high face of the box; 0 keeps the face sharp.
  Float3 fade_low{};
  Float3 fade_high{};
  /// Optional grid over the stored volume, in cells of `cell` voxels. Cells that hold 0 are emptied.
  const std::uint8_t* keep = nullptr;
  Size3 keep_size{};
  Size3 cell{1, 1, 1};
  bool skips_empty_space = true;  ///< off only to measure what it gains
};

RAYFIT_HOST_DEVICE float smooth_step(float distance, float width) {
  if (distance >= width) return 1.0F;
  const float t = distance / width;
  return t * t * (3.0F - 2.0F * t);
}

/// The weight of the box's voxels with index `i` on `axis`.
RAYFIT_HOST_DEVICE float fade_weight(const VolumeUpload& upload, int axis, int i) {
  const float centre = static_cast<float>(i) + 0.5F;
  return smooth_step(centre, upload.fade_low[axis]) *
         smooth_step(static_cast<float>(upload.size[axis]) - centre, upload.fade_high[axis]);
}

/// The tent filter that gives one sample of an axis that shrinks by `factor`. Taps beyond the ends count as empty.
struct Tent {
  RAYFIT_HOST_DEVICE Tent(int index, float factor)
      : centre((static_cast<float>(index) + 0.5F) * factor - 0.5F),
        inverse_radius(1.0F / factor),
        begin(static_cast<int>(floorf(centre - factor)) + 1),
        end(static_cast<int>(ceilf(centre + factor))) {
    float total = 0.0F;
    for (int i = begin; i < end; ++i) total += weight(i);
    gain = 1.0F / total;
  }

  [[nodiscard]] RAYFIT_HOST_DEVICE float weight(int i) const {
    return gain * (1.0F - fabsf(static_cast<float>(i) - centre) * inverse_radius);
  }

  float centre;
  float inverse_radius;
  int begin;
  int end;
  float gain = 1.0F;
};

}  // namespace rayfit
