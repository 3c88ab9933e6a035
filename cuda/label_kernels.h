#pragma once

#include "core/backend/labels.h"
#include "cuda/kernels.h"

namespace rayfit::cuda {

/// A stack of texels across each axis.
struct LabelView {
  std::array<cudaTextureObject_t, 3> textures;
  std::array<cudaSurfaceObject_t, 3> surfaces;
  std::array<Occupancy, 3> borders;  ///< the cells in which regions meet, or the volume ends
  Size3 size;
  RegionChannels table;
};

/// The borders must begin as zeros.
void launch_fill(cudaStream_t stream, const std::uint32_t* texels, const LabelView& volume);
void launch_cast(cudaStream_t stream, const LabelView& volume, const LabelCasts& casts);
void launch_weigh(cudaStream_t stream, const LabelView& volume, const LabelCasts& casts, const Projections& batch,
                  float* weighed_sources);

}  // namespace rayfit::cuda
