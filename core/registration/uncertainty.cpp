#include "core/registration/uncertainty.h"

#include <cmath>

#include "core/objective/whole_views.h"
#include "core/registration/points.h"
#include "core/search/match.h"

namespace rayfit {
namespace {

double largest_deviation(const Mat3& covariance) {
  return std::sqrt(std::max(0.0, eigensystem_of(covariance).values.maxCoeff()));
}

}  // namespace

Mat6 pose_covariance(const Linearisation& near, const Matrix& covariance, std::size_t object, const Vec3& centre,
                     std::span<const Vec3> bone) {
  // Any three points that span a plane carry a rigid motion.
  const Vec3 at = near.placement().world_from_volume[object].inverse() * centre;
  const std::array<Vec3, 3> frame{at + Vec3::UnitX(), at + Vec3::UnitY(), at + Vec3::UnitZ()};
  return congruent(near.of_pose(object, bone.empty() ? frame : bone, centre), covariance);
}

Uncertainty rigid_uncertainty(const SearchSpace& space, const Rigid& pose, const Vec3& centre) {
  Evaluator& evaluator = space.evaluator;
  State state({pose}, evaluator.view_count());
  state.add(std::make_shared<PoseBlock>(space.motion.chart(pose, evaluator.views())), 0);
  WholeViews images({&evaluator});
  const auto on_level = [&](int level) {
    images.set_level(level, state);
    const Mat6 covariance = pose_covariance({state, evaluator.views()}, covariance_of(images, {state}), 0, centre);
    return intervals_of(covariance, centre, evaluator.views()[0].camera, depth_error_of(evaluator));
  };
  // The judging level may ripple where the finest has its optimum, and then looks flat. The finest costs far more.
  Uncertainty coarse = on_level(kJudging);
  if (is_sharp(coarse, !evaluator.pyramid().has_parallax(), evaluator.pixel_mm(kJudging))) return coarse;
  const Uncertainty fine = on_level(kFinest);
  return fine.steps.trace() < coarse.steps.trace() ? fine : coarse;
}

double lead_over(const SearchSpace& space, const Rigid& pose, const Rigid& other) {
  Population pair(space, {{pose}, {other}});
  pair.optimise(kFinest, kStepsToConverge);
  std::vector<Probe> probes;
  for (int view = 0; view < space.evaluator.view_count(); ++view) {
    for (const Window& block : blocks_of(space.evaluator.level(kFinest).window(view, pose))) {
      for (const Candidate& optimum : pair.candidates()) probes.push_back({optimum.pose, view, block});
    }
  }
  const std::vector<Score> scores = space.evaluator.scores(kFinest, probes);
  double lead = 0;
  double squares = 1e-12;
  for (std::size_t i = 0; i < scores.size(); i += 2) {
    const double difference = scores[i].value - scores[i + 1].value;
    lead += difference;
    squares += difference * difference;
  }
  return lead / std::sqrt(squares * views_per_direction(space.evaluator.views()));
}

double depth_error_of(const Evaluator& evaluator) {
  constexpr double kEdgeErrorPixels = 0.1;
  const double half_width_mm = std::max(evaluator.shape().lengths[1] / 2, 1e-6);
  return evaluator.pyramid().has_parallax() ? 0 : kEdgeErrorPixels * evaluator.pixel_mm(kJudging) / half_width_mm;
}

Uncertainty intervals_of(Mat6 covariance, const Vec3& centre, const Camera& first_camera, double depth_error) {
  if (!covariance.allFinite()) covariance = kUnknownMm * kUnknownMm * Mat6::Identity();
  const Vec3 in_depth = depth_error * first_camera.ray_to(centre);
  covariance.topLeftCorner<3, 3>() += in_depth * in_depth.transpose();
  constexpr double kDeviations = Uncertainty::kDeviations;
  const Vec6 half_widths = kDeviations * covariance.diagonal().cwiseMax(0).cwiseSqrt();
  const Mat3 shifts = covariance.topLeftCorner<3, 3>();
  const Vec3 ray = first_camera.ray_to(centre).normalized();
  const Mat3 across = Mat3::Identity() - ray * ray.transpose();
  return {
      .centre = centre,
      .shift_mm = half_widths.head<3>(),
      .rotation_degrees = (degrees(1) * half_widths.tail<3>()).cwiseMin(180),
      .depth_mm = kDeviations * std::sqrt(std::max(0.0, ray.dot(shifts * ray))),
      .across_mm = kDeviations * largest_deviation(across * shifts * across),
      .worst_degrees = std::min(180.0, degrees(kDeviations * largest_deviation(covariance.bottomRightCorner<3, 3>()))),
      .steps = kDeviations * kDeviations * covariance};
}

}  // namespace rayfit
