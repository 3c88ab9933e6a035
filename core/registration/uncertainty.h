#pragma once

#include "core/evidence/evidence.h"
#include "core/search/population.h"

namespace rayfit {

/// The covariance of the step (see `motion_about`) about `centre`, a point in the world, from `pose` to the truth.
///
/// It is the sandwich estimate: the score's curvature says how firmly the pose is held, and the scatter of the slopes
/// among blocks of the images says how hard noise and mismatch pull on it. No model of the noise is assumed.
Mat6 pose_covariance(const SearchSpace& space, const Rigid& pose, const Vec3& centre,
                     std::optional<int> only_view = std::nullopt);

/// By how many standard deviations `pose` outscores `other` once both have climbed the finest level. The deviation
/// comes from how their difference scatters among blocks of the images.
double lead_over(const SearchSpace& space, const Rigid& pose, const Rigid& other);

Uncertainty intervals_of(const Mat6& covariance, const Vec3& centre, const Camera& first_camera);

/// One view tells depth only by the shadow's size. Blur and a CT's thresholds move all its edges outwards or inwards
/// alike, which leaves no scatter among blocks.
Mat3 magnification_covariance(const Evaluator& evaluator, const Vec3& centre);

}  // namespace rayfit
