#include "core/geometry/rigid.h"

#include <cmath>

#include "core/base/error.h"

namespace rayfit {

Mat3 rotation_from_vector(const Vec3& turn) {
  const double angle = turn.norm();
  return angle == 0 ? Mat3::Identity() : Eigen::AngleAxisd(angle, turn / angle).toRotationMatrix();
}

Vec3 vector_from_rotation(const Mat3& rotation) {
  const Eigen::AngleAxisd turn(rotation);
  return turn.angle() * turn.axis();
}

Mat3 rotation_from_angles(const Vec3& angles) {
  return rotation_from_vector(radians(angles.z()) * Vec3::UnitZ()) *
         rotation_from_vector(radians(angles.y()) * Vec3::UnitY()) *
         rotation_from_vector(radians(angles.x()) * Vec3::UnitX());
}

Vec3 angles_from_rotation(const Mat3& rotation) {
  const double level = std::hypot(rotation(0, 0), rotation(1, 0));
  const double pitch = degrees(std::atan2(-rotation(2, 0), level));
  if (level < 1e-8) return {0, pitch, degrees(std::atan2(-rotation(0, 1), rotation(1, 1)))};
  return {degrees(std::atan2(rotation(2, 1), rotation(2, 2))), pitch,
          degrees(std::atan2(rotation(1, 0), rotation(0, 0)))};
}

Rigid motion_about(const Vec3& centre, const Mat3& rotation, const Vec3& shift) {
  Rigid motion = Rigid::Identity();
  motion.linear() = rotation;
  motion.translation() = centre - rotation * centre + shift;
  return motion;
}

Rigid motion_about(const Vec3& centre, const Vec6& step) {
  return motion_about(centre, rotation_from_vector(step.tail<3>()), step.head<3>());
}

Vec6 step_between(const Rigid& from, const Rigid& to, const Vec3& centre_in_source) {
  Vec6 step;
  step.head<3>() = to * centre_in_source - from * centre_in_source;
  step.tail<3>() = vector_from_rotation(to.linear() * from.linear().transpose());
  return step;
}

Rigid checked_rigid(const Mat4& matrix) {
  constexpr double kFarthestMm = 1e7;
  const std::optional<Rigid> pose = rigid_from_matrix(matrix);
  if (!pose)
    throw InputError(
        "not a rigid motion: it must be a rotation (no scale, shear or mirror) over a last row of 0, 0, 0, 1");
  if (pose->translation().norm() > kFarthestMm) throw InputError("the translation is more than 10 km");
  return *pose;
}

Mat3 nearest_rotation(const Mat3& matrix) {
  // Newton's iteration for the polar decomposition, which doubles the right digits at each step.
  constexpr int kSteps = 4;
  Mat3 rotation = matrix;
  for (int step = 0; step < kSteps; ++step) rotation = (rotation + rotation.inverse().transpose()) / 2;
  return rotation;
}

std::optional<Rigid> rigid_from_matrix(const Eigen::Matrix4d& matrix) {
  constexpr double kRounding = 2e-3;  // admits a matrix written with three decimals
  const Mat3 linear = matrix.topLeftCorner<3, 3>();
  if (!matrix.allFinite() || (matrix.row(3) - Eigen::RowVector4d::UnitW()).norm() > 1e-9) return std::nullopt;
  const double error = (linear.transpose() * linear - Mat3::Identity()).cwiseAbs().maxCoeff();
  if (!(error <= kRounding) || linear.determinant() < 0) return std::nullopt;
  Rigid rigid = Rigid::Identity();
  rigid.linear() = error < 1e-12 ? linear : nearest_rotation(linear);  // a stored pose comes back bit for bit
  rigid.translation() = matrix.topRightCorner<3, 1>();
  return rigid;
}

double degrees_between(const Rigid& a, const Rigid& b) {
  return degrees(vector_from_rotation(a.linear() * b.linear().transpose()).norm());
}

double mean_distance(const Rigid& a, const Rigid& b, std::span<const Vec3> points) {
  const Mat34 difference = a.affine() - b.affine();
  double sum = 0;
  for (const Vec3& point : points) sum += (difference.leftCols<3>() * point + difference.col(3)).norm();
  return points.empty() ? 0 : sum / static_cast<double>(points.size());
}

Vec3 random_normal_vector(Random& random) {
  std::normal_distribution<double> normal;
  Vec3 vector;
  for (double& component : vector) component = normal(random);
  return vector;
}

Mat3 random_rotation(Random& random) {
  const Vec3 axis = random_normal_vector(random);
  const double w = std::normal_distribution<double>()(random);
  return Eigen::Quaterniond(w, axis.x(), axis.y(), axis.z()).normalized().toRotationMatrix();
}

}  // namespace rayfit
