#pragma once

#include "core/registration/climb.h"

namespace rayfit {

/// The covariance of the step (see `motion_about`) about `centre`, a point in the world, from `pose` to the truth.
///
/// It is the sandwich estimate: the score's curvature says how firmly the pose is held, and the scatter of the slopes
/// among blocks of the images says how hard noise and mismatch pull on it. No model of the noise is assumed.
Mat6 pose_covariance(const Workbench& bench, const Rigid& pose, const Vec3& centre, std::optional<int> only_view);

Uncertainty intervals_of(const Mat6& covariance, const Vec3& centre, const Camera& first_camera);

}  // namespace rayfit
