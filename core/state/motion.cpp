#include "core/state/motion.h"

#include <algorithm>
#include <cmath>

#include "core/geometry/algebra.h"

namespace rayfit {
namespace {

Vec3 shortened(const Vec3& vector, std::optional<double> longest) {
  return longest && vector.norm() > *longest ? Vec3(vector * (*longest / vector.norm())) : vector;
}

/// Some of the bone's points, in the world: those in view if there are enough of them.
std::vector<Vec3> points_in_view(const Rigid& pose, const Shape& shape, std::span<const View> views) {
  constexpr std::size_t kWanted = 32;
  constexpr std::size_t kEnough = 12;
  std::vector<Vec3> points;
  points.reserve(kWanted);
  for (const Vec3& point : shape.points) {
    const Vec3 in_world = pose * point;
    if (std::ranges::any_of(views, [&](const View& view) { return view.camera.sees(in_world); })) {
      points.push_back(in_world);
    }
    if (points.size() == kWanted) break;
  }
  if (points.size() < kEnough) {
    for (const Vec3& point : shape.few_points()) points.push_back(pose * point);
  }
  return points;
}

}  // namespace

Motion::Motion(const Settings& settings, const Shape& shape, const std::optional<Rigid>& initial_pose,
               const Camera& first_camera)
    : shape_(&shape), initial_pose_(initial_pose), max_shift_(settings.max_shift_mm) {
  if (settings.max_rotation_degrees) max_turn_ = radians(*settings.max_rotation_degrees);
  if (settings.freedom == Freedom::in_plane) {
    const Vec3 normal = first_camera.axis();
    free_.setZero();
    free_.col(0).head<3>() = normal.unitOrthogonal();
    free_.col(1).head<3>() = normal.cross(normal.unitOrthogonal());
    free_.col(2).tail<3>() = normal;
    size_ = 3;
  } else if (settings.freedom != Freedom::all) {
    free_.rightCols<3>().setZero();
    turns_ = settings.freedom != Freedom::translation;
    size_ = turns_ ? 4 : 3;
    if (turns_) free_(3 + static_cast<int>(settings.freedom) - static_cast<int>(Freedom::translation_rx), 3) = 1;
  }
}

Motion::Motion(const Shape& shape, const Rigid& initial_pose, const Eigen::Matrix3Xd& directions, double max_shift_mm)
    : shape_(&shape),
      initial_pose_(initial_pose),
      max_shift_(max_shift_mm),
      free_(Mat6::Zero()),
      size_(static_cast<int>(directions.cols())),
      turns_(false) {
  free_.topLeftCorner(3, size_) = directions;
}

Rigid Motion::constrain(const Rigid& pose) const {
  const bool is_free = !locks_axes() && !max_shift_ && !max_turn_;
  if (is_free || !initial_pose_ || pose.linear().determinant() < 0) return pose;
  Vec6 step = free_ * (free_.transpose() * step_between(*initial_pose_, pose, shape_->centroid));
  step.head<3>() = shortened(step.head<3>(), max_shift_);
  step.tail<3>() = shortened(step.tail<3>(), max_turn_);
  return motion_about(*initial_pose_ * shape_->centroid, step) * *initial_pose_;
}

bool Motion::is_at_bound(const Rigid& pose) const {
  constexpr double kAlmost = 0.99;
  if (!initial_pose_) return false;
  const Vec6 step = step_between(*initial_pose_, pose, shape_->centroid);
  return (max_shift_ && step.head<3>().norm() > kAlmost * *max_shift_) ||
         (max_turn_ && step.tail<3>().norm() > kAlmost * *max_turn_);
}

[[gnu::flatten]] Chart Motion::chart(const Rigid& pose, std::span<const View> views) const {
  const std::vector<Vec3> points = points_in_view(pose, *shape_, views);
  const auto count = static_cast<double>(points.size());
  Vec3 pivot = Vec3::Zero();
  for (const Vec3& point : points) pivot += point / count;
  const std::optional<RoundAxis>& round = shape_->round_axis;
  if (round) pivot = pose * round->nearest_to(pose.inverse() * pivot);

  // Motion along a ray hardly shows. A little weight on it keeps the steps in depth within reason.
  constexpr double kUnseen = 0.003;
  Mat6 squared = Mat6::Zero();
  for (const Vec3& point : points) {
    Mat3 seen = (1 + kUnseen) * Mat3::Identity();
    for (const View& view : views) {
      const Vec3 ray = view.camera.ray_to(point);
      const Vec3 weighted = ray * (1 / (std::max(ray.squaredNorm(), 1e-12) * static_cast<double>(views.size())));
      seen.noalias() -= weighted * ray.transpose();
    }
    const Mat3 by_turn = velocity_of(point - pivot).rightCols<3>();
    const Mat3 seen_turn = seen * by_turn;
    squared.topLeftCorner<3, 3>() += seen;
    squared.topRightCorner<3, 3>() += seen_turn;
    squared.bottomRightCorner<3, 3>() += by_turn.transpose() * seen_turn;
  }
  squared.bottomLeftCorner<3, 3>() = squared.topRightCorner<3, 3>().transpose();
  squared /= count;
  squared.diagonal().tail<3>().array() += 1;  // a point or a line has no turn to show
  if (!locks_axes() && !round) return {pose.inverse() * pivot, whitening_of(squared)};
  Mat6 free = free_;
  const int size = locks_axes() ? size_ : 5;
  if (!locks_axes()) {
    const Vec3 axis = pose.linear() * round->direction;
    free.bottomRightCorner<3, 3>() << axis.unitOrthogonal(), axis.cross(axis.unitOrthogonal()), Vec3::Zero();
  }
  Mat6 within = free.transpose() * squared * free;
  for (int locked = size; locked < 6; ++locked) within(locked, locked) = 1;
  return {pose.inverse() * pivot, free * whitening_of(within), size};
}

[[gnu::flatten]] double projection_distance(const Rigid& a, const Rigid& b, const Shape& shape,
                                            std::span<const View> views) {
  const Rigid other = shape.alike(b, a);
  double sum = 0;
  for (const Vec3& point : shape.few_points()) {
    const Vec3 first = a * point;
    const Vec3 apart = other * point - first;
    for (const View& view : views) {
      const Vec3 ray = view.camera.ray_to(first);
      sum += std::sqrt(ray.cross(apart).squaredNorm() / std::max(ray.squaredNorm(), 1e-12));
    }
  }
  return sum / static_cast<double>(shape.few_points().size() * views.size());
}

}  // namespace rayfit
