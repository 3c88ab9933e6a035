#pragma once

#include <Eigen/Core>
#include <Eigen/Geometry>
#include <numbers>
#include <optional>
#include <random>
#include <span>

namespace rayfit {

using Vec2 = Eigen::Vector2d;
using Vec3 = Eigen::Vector3d;
using Vec6 = Eigen::Matrix<double, 6, 1>;
using Mat3 = Eigen::Matrix3d;
using Mat4 = Eigen::Matrix4d;
using Mat6 = Eigen::Matrix<double, 6, 6>;
using Mat34 = Eigen::Matrix<double, 3, 4>;
using Affine = Eigen::Affine3d;

/// A rigid motion in mm, acting on column vectors. Perturbations act on the left, in the target frame.
using Rigid = Eigen::Isometry3d;

using Random = std::mt19937_64;

inline constexpr double kPi = std::numbers::pi;
constexpr double radians(double degrees) { return degrees * kPi / 180; }
constexpr double degrees(double radians) { return radians * 180 / kPi; }

/// The rotation by `turn`'s length in radians about its direction.
Mat3 rotation_from_vector(const Vec3& turn);
Vec3 vector_from_rotation(const Mat3& rotation);

/// `Rz(yaw) Ry(pitch) Rx(roll)`, from (roll, pitch, yaw) in degrees.
Mat3 rotation_from_angles(const Vec3& angles);
/// The inverse of `rotation_from_angles`. At a pitch of 90 degrees the roll is 0.
Vec3 angles_from_rotation(const Mat3& rotation);

/// A turn about `centre`, then a shift.
Rigid motion_about(const Vec3& centre, const Mat3& rotation, const Vec3& shift = Vec3::Zero());
/// The same from a step: a shift in mm, then a rotation vector.
Rigid motion_about(const Vec3& centre, const Vec6& step);
/// In the plane through `centre`. It is no rigid motion, but is kept as one.
inline Rigid reflection(const Vec3& centre, const Vec3& normal) {
  return motion_about(centre, Mat3(Mat3::Identity() - 2 * normal * normal.transpose()));
}
/// How a point at `arm` from the centre moves for each of a small step's six numbers.
inline Eigen::Matrix<double, 3, 6> velocity_of(const Vec3& arm) {
  Eigen::Matrix<double, 3, 6> velocity;
  velocity << 1, 0, 0, 0, arm.z(), -arm.y(), 0, 1, 0, -arm.z(), 0, arm.x(), 0, 0, 1, arm.y(), -arm.x(), 0;
  return velocity;
}
/// The step about the place of `centre_in_source` that takes pose `from` to pose `to`.
Vec6 step_between(const Rigid& from, const Rigid& to, const Vec3& centre_in_source);

/// The nearest rigid motion, if the matrix is one but for rounding.
std::optional<Rigid> rigid_from_matrix(const Eigen::Matrix4d& matrix);
/// The same, or an InputError that says what is wrong.
Rigid checked_rigid(const Mat4& matrix);
/// The matrix must be a rotation to within a few percent.
Mat3 nearest_rotation(const Mat3& matrix);

double degrees_between(const Rigid& a, const Rigid& b);
/// Mean target registration error: the mean distance between the places that two poses give to the points.
double mean_distance(const Rigid& a, const Rigid& b, std::span<const Vec3> points);

inline double random_between(double least, double most, Random& random) {
  return std::uniform_real_distribution<double>(least, most)(random);
}
Vec3 random_normal_vector(Random& random);
/// In any direction.
inline Vec3 random_vector(double shortest, double longest, Random& random) {
  const Vec3 direction = random_normal_vector(random).normalized();
  return random_between(shortest, longest, random) * direction;
}
Mat3 random_rotation(Random& random);

}  // namespace rayfit
