#include "core/geometry/landmarks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/geometry/algebra.h"

namespace rayfit {
namespace {

struct Cloud {
  explicit Cloud(std::span<const Vec3> points) {
    const auto count = static_cast<double>(points.size());
    for (const Vec3& point : points) centre += point / count;
    Mat3 covariance = Mat3::Zero();
    for (const Vec3& point : points) covariance += (point - centre) * (point - centre).transpose() / count;
    spread = eigensystem_of(covariance).values.reverse().cwiseMax(0).cwiseSqrt();
  }

  Vec3 centre = Vec3::Zero();
  Vec3 spread;  ///< standard deviations along the principal axes, the largest first
};

constexpr double kThin = 0.02;  // a cloud this much thinner than it is long is taken for flat

/// Gauss-Newton on the distances from the rays. The residual is infinite if a point ends up behind its source.
LandmarkPose descend(Rigid pose, std::span<const Landmark> landmarks, std::span<const Camera> cameras,
                     const Vec3& centre) {
  constexpr int kIterations = 40;
  double squares = 0;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    Mat6 normal = 1e-9 * Mat6::Identity();
    Vec6 slope = Vec6::Zero();
    squares = 0;
    for (const Landmark& landmark : landmarks) {
      const Camera& camera = cameras[landmark.view];
      const Vec3 ray = camera.ray(landmark.pixel).normalized();
      const Mat3 across = Mat3::Identity() - ray * ray.transpose();
      const Vec3 miss = across * (pose * landmark.in_volume - camera.source(landmark.pixel));
      const Eigen::Matrix<double, 3, 6> change = across * velocity_of(pose.linear() * (landmark.in_volume - centre));
      normal += change.transpose() * change;
      slope += change.transpose() * miss;
      squares += miss.squaredNorm();
    }
    Vec6 step = -solve_positive(normal, slope);
    step /= std::max(1.0, step.tail<3>().norm() / 0.5);
    pose = motion_about(pose * centre, step) * pose;
  }
  const auto is_behind = [&](const Landmark& landmark) {
    return !(cameras[landmark.view].depth(pose * landmark.in_volume) > 0);
  };
  return {pose, std::ranges::any_of(landmarks, is_behind) ? std::numeric_limits<double>::infinity()
                                                          : std::sqrt(squares / static_cast<double>(landmarks.size()))};
}

}  // namespace

LandmarkPose pose_from_landmarks(std::span<const Landmark> landmarks, std::span<const Camera> cameras) {
  std::vector<Vec3> points;
  std::vector<Vec3> rays;
  for (const Landmark& landmark : landmarks) {
    if (std::ranges::count(points, landmark.in_volume) == 0) points.push_back(landmark.in_volume);
    rays.push_back(cameras[landmark.view].ray(landmark.pixel).normalized());
  }
  if (points.size() < 3) {
    throw InputError(fmt::format("an initial pose needs at least 3 landmarks in both the volume and a view, and {} are",
                                 points.size()));
  }
  const Cloud cloud(points);
  if (!(cloud.spread[1] > kThin * cloud.spread[0])) {
    throw InputError("the landmarks are degenerate: they lie on a line, which leaves the rotation about it open");
  }
  if (!(Cloud(rays).spread[0] > 1e-4)) throw InputError("the landmarks are degenerate: in the image they all coincide");

  constexpr int kStarts = 100;
  constexpr double kUsualDepthMm = 700;
  const Camera& first = cameras[landmarks[0].view];
  const Vec3 place = first.source(landmarks[0].pixel) + kUsualDepthMm * rays[0];
  Random random(0);
  LandmarkPose best{.residual_mm = std::numeric_limits<double>::infinity()};
  for (int start = 0; start < kStarts; ++start) {
    const LandmarkPose found = descend(motion_about(cloud.centre, random_rotation(random), place - cloud.centre),
                                       landmarks, cameras, cloud.centre);
    if (found.residual_mm < best.residual_mm - 1e-6) best = found;
  }
  if (!std::isfinite(best.residual_mm)) throw InputError("no pose in front of the sources fits the landmarks");
  return best;
}

Rigid pose_between(std::span<const Vec3> points, std::span<const Vec3> places, Rigid near) {
  for (int step = 0; step < 8; ++step) {
    Mat6 normal = 1e-3 * Mat6::Identity();
    Vec6 pull = Vec6::Zero();
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Eigen::Matrix<double, 3, 6> velocity = velocity_of(near * points[i] - places[0]);
      normal += velocity.transpose().lazyProduct(velocity);
      pull += velocity.transpose() * (places[i] - near * points[i]);
    }
    near = motion_about(places[0], solve_positive(normal, pull)) * near;
  }
  return near;
}

PointCalibration camera_from_points(std::span<const Vec3> points, std::span<const Vec2> pixels, int width, int height) {
  if (points.size() < 6) throw InputError(fmt::format("a camera needs at least 6 points, not {}", points.size()));
  const Cloud cloud(points);
  if (!(cloud.spread[2] > kThin * cloud.spread[0])) throw InputError("the points are degenerate: they lie in a plane");

  // Both sides are scaled to about 1, or the equations are badly conditioned.
  const Affine unit_from_world = Eigen::Scaling(1 / cloud.spread[0]) * Eigen::Translation3d(-cloud.centre);
  const Eigen::Affine2d unit_from_pixel =
      Eigen::Scaling(2.0 / std::max(width, height)) * Eigen::Translation2d(-width / 2.0, -height / 2.0);
  Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(12, 12);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Eigen::Vector4d point = (unit_from_world * points[i]).homogeneous();
    for (const Eigen::Index axis : {0, 1}) {
      Eigen::VectorXd equation = Eigen::VectorXd::Zero(12);
      equation.segment<4>(4 * axis) = point;
      equation.tail<4>() = -(unit_from_pixel * pixels[i])[axis] * point;
      normal += equation * equation.transpose();
    }
  }
  const Eigensystem solutions = eigensystem_of(normal);
  if (!(solutions.values[1] > 1e-9 * solutions.values[11]))
    throw InputError("the points are degenerate: many cameras fit them");
  const Mat34 in_units = solutions.vectors.col(0).reshaped<Eigen::RowMajor>(3, 4);
  Camera camera(unit_from_pixel.inverse().matrix() * in_units * unit_from_world.matrix(), width, height);
  if (camera.depth(cloud.centre) < 0) camera = camera.reversed();
  double squares = 0;
  for (std::size_t i = 0; i < points.size(); ++i) squares += (camera.project(points[i]) - pixels[i]).squaredNorm();
  return {camera, std::sqrt(squares / static_cast<double>(points.size()))};
}

}  // namespace rayfit
