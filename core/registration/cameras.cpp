#include "core/registration/cameras.h"

#include <Eigen/LU>

#include "core/registration/evidence.h"
#include "core/registration/refine.h"
#include "core/registration/uncertainty.h"

namespace rayfit {

CameraRefinement refine_cameras(const Workbench& bench, const Settings& settings, const Rigid& pose) {
  Matcher& matcher = bench.matcher;
  const Run::Stage stage(matcher.run(), "cameras");
  const Vec3& centroid = matcher.shape().centroid;
  const Motion unbounded({}, matcher.shape(), std::nullopt, matcher.views()[0].camera);
  const Workbench free_bench{matcher, unbounded, bench.random};

  // A bound is taken as two standard deviations of the camera's error.
  const double most_shift = settings.camera_shift_mm;
  const double most_turn = radians(settings.camera_rotation_degrees);
  Vec6 deviations;
  deviations << Vec3::Constant(most_shift / 2), Vec3::Constant(most_turn / 2);
  const Mat6 camera_covariance = deviations.cwiseAbs2().asDiagonal();

  std::vector<Vec6> steps;
  std::vector<Mat6> weights;
  Mat6 total_weight = Mat6::Zero();
  Vec6 weighted_steps = Vec6::Zero();
  for (int view = 0; view < matcher.view_count(); ++view) {
    Rigid alone = fit_view_alone(free_bench, view, Matcher::kCoarsest, pose).pose;
    matcher.set_focus(alone);
    alone = refine(free_bench, {.level = Matcher::kFinest, .only_view = view}, settings.optimizer, {}, alone).pose;
    const Mat6 covariance = pose_covariance(free_bench, alone, alone * centroid, view);
    steps.push_back(step_between(pose, alone, centroid));
    weights.emplace_back(Mat6(view == 0 ? covariance : Mat6(covariance + camera_covariance)).inverse());
    total_weight += weights.back();
    weighted_steps += weights.back() * steps.back();
  }

  CameraRefinement result{.covariance = total_weight.inverse()};
  const Vec6 common = result.covariance * weighted_steps;
  if (!common.allFinite()) return {pose, camera_covariance, true};
  result.pose = bench.motion.constrain(motion_about(pose * centroid, common) * pose);
  for (int view = 1; view < matcher.view_count(); ++view) {
    const Rigid alone = motion_about(pose * centroid, steps[view]) * pose;
    Vec6 error = camera_covariance * weights[view] * step_between(result.pose, alone, centroid);
    const double excess = std::max(error.head<3>().norm() / most_shift, error.tail<3>().norm() / most_turn);
    if (excess > 1) error /= excess;
    result.at_bound = result.at_bound || excess > 1;
    View moved = matcher.views()[view];
    moved.camera = moved.camera.moved(motion_about(result.pose * centroid, error).inverse());
    matcher.set_view(view, std::move(moved));
  }
  return result;
}

}  // namespace rayfit
