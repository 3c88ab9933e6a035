#include "core/registration/cameras.h"

#include "core/registration/inspection.h"
#include "core/registration/uncertainty.h"
#include "core/search/refine.h"

namespace rayfit {
namespace {

/// A view's own pose as a step from the common one, and how sure it is of that.
struct ViewVote {
  Vec6 step;
  Mat6 weight;
};

ViewVote vote_of(const SearchSpace& space, const Settings& settings, const Rigid& pose, const Candidate& alone,
                 const Mat6& camera_covariance) {
  const Vec3& centroid = space.evaluator.shape().centroid;
  space.evaluator.pyramid().set_focus(alone.pose);
  const Rigid refined =
      refine_pose(space, {kFinest, settings.metric, alone.only_view}, settings.optimizer, kFinal, alone.pose)
          .placement.world_from_volume[0];
  Mat6 covariance = pose_covariance(space, refined, refined * centroid, alone.only_view);
  if (alone.only_view != 0) covariance += camera_covariance;
  return {step_between(pose, refined, centroid), inverse_of_positive(covariance)};
}

/// Shortens a camera's step to its bounds, and returns whether it had to.
bool bound(Vec6& step, const Vec6& bounds) {
  const double excess = std::max(step.head<3>().norm() / bounds[0], step.tail<3>().norm() / bounds[3]);
  if (excess > 1) step /= excess;
  return excess > 1;
}

}  // namespace

Mat6 CameraRefinement::covariance_about(const Vec3& point) const {
  Mat6 lever = Mat6::Identity();
  lever.topRows<3>() = velocity_of(point - centre);
  return congruent(lever, covariance);
}

CameraRefinement refine_cameras(const SearchSpace& space, const Settings& settings, const Rigid& pose) {
  Evaluator& evaluator = space.evaluator;
  Pyramid& pyramid = evaluator.pyramid();
  const ObjectLog::Stage stage(evaluator.log(), "cameras");
  const Vec3& centroid = evaluator.shape().centroid;
  Vec6 bounds;
  bounds << Vec3::Constant(settings.camera_shift_mm), Vec3::Constant(radians(settings.camera_rotation_degrees));
  const Vec6 deviations = bounds / 2;
  const Mat6 camera_covariance = deviations.cwiseAbs2().asDiagonal();

  const Motion unbounded(evaluator.shape());
  const SearchSpace free_space{evaluator, unbounded, space.random};
  std::vector<ViewVote> votes;
  Mat6 total_weight = Mat6::Zero();
  Vec6 weighted_steps = Vec6::Zero();
  for (const Candidate& alone : fit_views_alone(free_space, kCoarsest, pose)) {
    const ViewVote& vote = votes.emplace_back(vote_of(free_space, settings, pose, alone, camera_covariance));
    total_weight += vote.weight;
    weighted_steps += vote.weight * vote.step;
  }
  CameraRefinement result{.covariance = inverse_of_positive(total_weight), .centre = pose * centroid};
  const Vec6 common = result.covariance * weighted_steps;
  if (!common.allFinite())
    return {.pose = pose, .covariance = camera_covariance, .centre = result.centre, .at_bound = true};
  const Rigid shared = space.motion.constrain(motion_about(pose * centroid, common) * pose);

  const std::vector<View> given = pyramid.views();
  const Vec3 centre = shared * centroid;
  const auto move_camera = [&](std::size_t view, Vec6 step) {
    result.at_bound = bound(step, bounds) || result.at_bound;
    View moved = pyramid.views()[view];
    moved.camera = given[view].camera.moved(motion_about(centre, step));
    pyramid.set_view(static_cast<int>(view), std::move(moved));
    return step;
  };
  std::vector<Vec6> steps(given.size());
  ParameterBlocks blocks;
  blocks.push_back(pose_block(space, 0, shared));
  for (std::size_t view = 1; view < given.size(); ++view) {
    const Rigid alone = motion_about(pose * centroid, votes[view].step) * pose;
    steps[view] = move_camera(view, -camera_covariance * votes[view].weight * step_between(shared, alone, centroid));
    blocks.push_back(
        std::make_unique<CameraBlock>(view, centre, evaluator.shape().lengths.norm() / 4, -steps[view], deviations));
  }
  pyramid.set_focus(shared);
  const Refinement joint = refine(Problem({&evaluator}, {shared}, std::move(blocks), {kFinest, settings.metric}),
                                  settings.optimizer, kFinal);
  for (std::size_t view = 1; view < given.size(); ++view) {
    const Rigid motion =
        Rigid(joint.placement.world_from_camera_world[view].matrix()) * motion_about(centre, steps[view]);
    move_camera(view, step_between(Rigid::Identity(), motion, centre));
  }
  result.pose = joint.placement.world_from_volume[0];
  result.score = joint.score;
  result.has_converged = joint.has_converged;
  return result;
}

}  // namespace rayfit
