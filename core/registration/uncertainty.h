#pragma once

#include "core/search/population.h"
#include "core/solve/solver.h"

namespace rayfit {

/// Of the step (see `motion_about`) about `centre` from a solution's pose to the truth. A deformed object's pose is the
/// rigid one that follows `bone` best.
Mat6 pose_covariance(const Linearisation& near, const Matrix& covariance, std::size_t object, const Vec3& centre,
                     std::span<const Vec3> bone = {});

/// The 95% intervals of a pose with this covariance. One view tells depth only by the projection's size. Blur and a
/// CT's thresholds move all its edges alike, which leaves no scatter, so `depth_error` adds that share of the depth.
Uncertainty intervals_of(Mat6 covariance, const Vec3& centre, const Camera& first_camera, double depth_error);
/// 0 if the views have parallax.
double depth_error_of(const Evaluator& evaluator);

/// Of a rigid pose in calibrated views, about a point of the world.
Uncertainty rigid_uncertainty(const SearchSpace& space, const Rigid& pose, const Vec3& centre);

/// By how many standard deviations `pose` outscores `other` once both are optimised on the finest level. The deviation
/// comes from how their difference scatters among blocks of the images.
double lead_over(const SearchSpace& space, const Rigid& pose, const Rigid& other);

}  // namespace rayfit
