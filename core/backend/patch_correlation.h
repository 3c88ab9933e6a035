#pragma once

#include <type_traits>

#include "core/backend/ray_motion.h"
#include "core/backend/window.h"

// The default metric. Each patch gives `r |r|`, with r the correlation of the centred Sobel vectors of DRR and X-ray.
namespace rayfit {

template <class Real>
RAYFIT_HOST_DEVICE Real magnitude(const Real& value) {
  if constexpr (std::is_same_v<Real, float>) {
    return fabsf(value);
  } else {
    using Bits = decltype(value < Real{});
    return reinterpret_cast<Real>(reinterpret_cast<Bits>(value) & 0x7FFFFFFF);
  }
}

/// How fast a patch's correlation falls as the DRR changes along the four planes of derivatives, times `weight`.
/// A change along `drr` itself only scales it, and counts for nothing.
template <class Real, class Patch>
RAYFIT_HOST_DEVICE PlaneMatrix<Real> plane_hessian(const Patch& patch, const PatchVector<Real>& drr,
                                                   const Real& inverse_energy, const Real& weight) {
  std::array<PatchVector<Real>, 4> changes;
  std::array<Real, 4> along;
  PlaneMatrix<Real> hessian;
  RAYFIT_KEEP_ROLLED
  for (int i = 0; i < 4; ++i) {
    const PatchVector<Real> change = centred(sobel<Real>(patch.block(kByColumn + i)));
    changes[i] = change;
    along[i] = dot(change, drr);
    RAYFIT_KEEP_ROLLED
    for (int j = 0; j <= i; ++j)
      hessian[i][j] = hessian[j][i] = weight * (dot(change, changes[j]) - along[i] * along[j] * inverse_energy);
  }
  return hessian;
}

/// Adds a patch, whose gain is not 0, to the floats of a `Result`. `Patch` is `WindowPatch`, or several in lanes.
///
/// An object earns only what it adds to the background, so it gains nothing from a bone that another explains already.
template <class Result, class Real, class Patch, class Sums>
RAYFIT_HOST_DEVICE void correlate_patch(const CastWindow& window, const Patch& patch, Sums& sums) {
  const Real gain = patch.gain();
  const PatchVector<Real> target = centred<Real>(patch.target());
  PatchVector<Real> drr = centred(sobel<Real>(patch.block(kIntegral)));
  Real energy = dot(drr, drr);
  sums[1] += energy / (energy + window.floor) * gain * gain * dot(target, target);

  Real explained{};
  if (window.background != nullptr) {
    const PatchVector<Real> behind = centred(sobel<Real>(patch.background()));
    const Real product = gain * dot(behind, target);
    explained = product * magnitude(product) * (1.0F / (dot(behind, behind) + window.floor));
    for (int i = 0; i < 2 * kPatchPixels; ++i) drr[i] += behind[i];
    energy = dot(drr, drr);
  }
  const Real inverse_energy = 1.0F / (energy + window.floor);
  const Real product = gain * dot(drr, target);
  const Real value = product * magnitude(product) * inverse_energy;
  sums[0] += value - explained;
  sums[2] += (value - explained) * (value - explained);

  if constexpr (kFloatsIn < Result >> kFirstGradient) {
    const Real by_target = 2.0F * magnitude(product) * inverse_energy * gain;
    const Real by_drr = 2.0F * value * inverse_energy;
    PatchVector<Real> by_vector;
    for (int i = 0; i < 2 * kPatchPixels; ++i) by_vector[i] = by_target * target[i] - by_drr * drr[i];
    std::array<Real, kRayMotions> gradient{};
    add_block_gradient<Real>(window.shot, window.size, patch, patch.left(), patch.top(), transposed_sobel(by_vector),
                             gradient);
    for (int i = 0; i < kRayMotions; ++i) sums[kFirstGradient + i] += gradient[i];
  }
  if constexpr (kFloatsIn < Result >> kFirstHessian) {
    constexpr float kMiddle = (kBlock - 1) / 2.0F;
    add_patch_hessian(RayPlace<Real>(window.shot, window.size, patch.left() + kMiddle, patch.top() + kMiddle),
                      plane_hessian<Real>(patch, drr, inverse_energy, 2.0F * magnitude(value) * inverse_energy), sums);
  }
}

}  // namespace rayfit
