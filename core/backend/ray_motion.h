#pragma once

#include "core/backend/patch.h"
#include "core/backend/ray.h"
#include "core/backend/score.h"

// The chain rule from a window's ray planes to the twelve motions of the rays; see `kRayMotions`.
namespace rayfit {

/// Where the ray of one pixel runs, as seen from the volume's centre.
template <class Real>
struct RayPlace {
  RAYFIT_HOST_DEVICE RayPlace(const Shot& shot, const Size3& size, const Real& x, const Real& y) {
    const std::array<Real, 3> direction = direction_at(shot, x, y);
    const std::array<Real, 3> source = source_at(shot, x, y);
    const Real per_plane = direction[2] / (direction[2] * direction[2] + 1e-30F);
    for (int axis = 0; axis < 2; ++axis) {
      slope[axis] = direction[axis] * per_plane;
      offset[axis] = (source[axis] - middle_of(size[axis])) + (middle_of(size[2]) - source[2]) * slope[axis];
    }
  }

  std::array<Real, 2> slope;
  std::array<Real, 2> offset;  ///< on the middle plane
};

/// Adds `by_pixel`, a score's derivative by one pixel, times that pixel's derivatives by the ray motions.
template <class Real>
RAYFIT_HOST_DEVICE void add_pixel_gradient(const Shot& shot, const RayPlace<Real>& place,
                                           const std::array<Real, kRayPlanes>& planes, const Real& by_pixel,
                                           std::array<Real, kRayMotions>& gradient) {
  const std::array<Real, 2>& slope = place.slope;
  // A ray that moves along itself stays the same, which gives the derivatives across the planes.
  std::array<Real, 3> by_shift{by_pixel * planes[kByColumn], by_pixel * planes[kByRow], Real{}};
  std::array<Real, 3> by_turn{by_pixel * planes[kByColumnSlope], by_pixel * planes[kByRowSlope], Real{}};
  by_shift[2] = -(slope[0] * by_shift[0] + slope[1] * by_shift[1]);
  by_turn[2] = -(slope[0] * by_turn[0] + slope[1] * by_turn[1] + by_pixel * planes[kIntegral]);
  // A turn also changes the length of the step from plane to plane.
  const std::array<Real, 3> gram = gram_times(shot, slope[0], slope[1]);
  const Real by_length = by_pixel * planes[kIntegral] / (gram[0] * slope[0] + gram[1] * slope[1] + gram[2]);
  for (int row = 0; row < 3; ++row) {
    const Real turn = by_turn[row] + by_length * gram[row];
    gradient[4 * row] += by_shift[row] * place.offset[0] + turn * slope[0];
    gradient[4 * row + 1] += by_shift[row] * place.offset[1] + turn * slope[1];
    gradient[4 * row + 2] += turn;
    gradient[4 * row + 3] += by_shift[row];
  }
}

/// The same for a whole block, whose first pixel is (left, top) of the window. `drr.at(plane, x, y)` is in the block.
template <class Real, class Drr>
RAYFIT_HOST_DEVICE void add_block_gradient(const Shot& shot, const Size3& size, const Drr& drr, const Real& left,
                                           const Real& top, const Block<Real>& by_pixel,
                                           std::array<Real, kRayMotions>& gradient) {
  RAYFIT_KEEP_ROLLED
  for (int y = 0; y < kBlock; ++y) {
    for (int x = 0; x < kBlock; ++x) {
      const RayPlace<Real> place(shot, size, left + static_cast<float>(x), top + static_cast<float>(y));
      add_pixel_gradient<Real>(shot, place,
                               {drr.at(kIntegral, x, y), drr.at(kByColumn, x, y), drr.at(kByRow, x, y),
                                drr.at(kByColumnSlope, x, y), drr.at(kByRowSlope, x, y)},
                               by_pixel[y][x], gradient);
    }
  }
}

/// A symmetric matrix over the four planes of derivatives.
template <class Real>
using PlaneMatrix = std::array<std::array<Real, 4>, 4>;

/// Adds a patch's Hessian over the planes to `sums`, from `kFirstHessian` on, as one over the ray motions.
/// All of the patch's rays are taken to run as `place` does.
template <class Real, class Sums>
RAYFIT_HOST_DEVICE void add_patch_hessian(const RayPlace<Real>& place, const PlaneMatrix<Real>& hessian, Sums& sums) {
  const Real zero{};
  const Real one = zero + 1.0F;
  const std::array<std::array<Real, 2>, 3> across{{{one, zero}, {zero, one}, {-place.slope[0], -place.slope[1]}}};
  const std::array<Real, 4> shift{place.offset[0], place.offset[1], zero, one};
  const std::array<Real, 4> turn{place.slope[0], place.slope[1], one, zero};
  std::array<std::array<Real, 4>, kRayMotions> planes;
  for (int i = 0; i < kRayMotions; ++i) {
    const std::array<Real, 2>& row = across[i / 4];
    planes[i] = {shift[i % 4] * row[0], shift[i % 4] * row[1], turn[i % 4] * row[0], turn[i % 4] * row[1]};
  }
  for (int i = 0; i < kRayMotions; ++i) {
    std::array<Real, 4> bent;
    for (int k = 0; k < 4; ++k) {
      bent[k] = hessian[k][0] * planes[i][0] + hessian[k][1] * planes[i][1] + hessian[k][2] * planes[i][2] +
                hessian[k][3] * planes[i][3];
    }
    for (int j = 0; j < kRayMotions; ++j) {
      if (j > i) continue;
      sums[kFirstHessian + i * (i + 1) / 2 + j] +=
          bent[0] * planes[j][0] + bent[1] * planes[j][1] + bent[2] * planes[j][2] + bent[3] * planes[j][3];
    }
  }
}

}  // namespace rayfit
