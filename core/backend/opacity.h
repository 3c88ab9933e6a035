#pragma once

#include "core/backend/ray.h"

namespace rayfit {

/// Scatter sets a floor under the projection of metal, so a path of L mm shows as `(1 - exp(-opacity L)) / opacity`.
/// This turns a ray's finished planes into those of that projection.
template <std::size_t kPlanes>
RAYFIT_HOST_DEVICE void saturate(float opacity, const Shot& shot, const Ray& ray, std::array<float, kPlanes>& planes) {
  const float path = planes[kIntegral];
  const float passing = expf(-opacity * path);
  planes[kIntegral] = (1.0F - passing) / opacity;
  if constexpr (kPlanes == kRayPlanes) {
    // A turn also lengthens the ray's steps. `add_pixel_gradient` takes the whole pixel to grow with them, and the
    // slopes' planes make up for the part that does not.
    const Float3 gram = gram_times(shot, ray.column_slope, ray.row_slope);
    const float by_length =
        (passing * path - planes[kIntegral]) / (gram[0] * ray.column_slope + gram[1] * ray.row_slope + gram[2]);
    for (int axis = 0; axis < 2; ++axis) {
      planes[kByColumn + axis] *= passing;
      planes[kByColumnSlope + axis] = passing * planes[kByColumnSlope + axis] + by_length * gram[axis];
    }
  }
}

}  // namespace rayfit
