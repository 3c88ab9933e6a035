#pragma once

#include <array>
#include <cstddef>

// What a device tells of one DRR against one X-ray.
namespace rayfit {

enum class Metric { patch_gradient, gradient, orientation, ncc, mutual_information };

/// A local metric is a sum over patches, so patches that the object does not reach add nothing to it.
constexpr bool is_local(Metric metric) { return metric == Metric::patch_gradient || metric == Metric::orientation; }

struct Score {
  float value = 0.0F;    ///< higher is better
  float support = 0.0F;  ///< what `value` would be for a perfect fit; 0 for a blank DRR
  float spread = 0.0F;   ///< the variance of `value` if the fit were chance (patch gradient correlation only)
};

/// The score as a share of its best possible value.
constexpr double share(const Score& score) { return score.support > 0 ? score.value / score.support : 0.0; }

/// Derivatives are taken by a motion of the rays within the volume: each point p of a ray moves by `A (p - c) + b`,
/// in voxels and in marching order, with c the volume's centre. The twelve numbers are `[A | b]` by rows.
/// Any change of a pose or of a 3x4 camera is such a motion.
inline constexpr int kRayMotions = 12;
inline constexpr int kRayMotionPairs = kRayMotions * (kRayMotions + 1) / 2;

struct ScoreGradient {
  Score score;
  std::array<float, kRayMotions> gradient{};
};

struct ScoreHessian {
  Score score;
  std::array<float, kRayMotions> gradient{};
  /// The Gauss-Newton estimate of minus the second derivatives: the lower triangle, by rows.
  std::array<float, kRayMotionPairs> hessian{};
};

/// Each of the three is a run of floats that begins as the one before it, which is how kernels add them up.
template <class Result>
inline constexpr int kFloatsIn = sizeof(Result) / sizeof(float);
inline constexpr int kFirstGradient = kFloatsIn<Score>;
inline constexpr int kFirstHessian = kFloatsIn<ScoreGradient>;

}  // namespace rayfit
