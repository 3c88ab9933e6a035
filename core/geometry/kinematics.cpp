#include "core/geometry/kinematics.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace rayfit {

namespace {

/// A place and a quaternion.
using PoseNumbers = Eigen::Vector<double, 7>;

/// One pass, from rest at the first sample.
void butterworth(std::vector<PoseNumbers>& samples, double cutoff) {
  // The two passes together halve the power at the cut-off, so each one's own lies higher.
  const double w = std::tan(kPi * cutoff) / std::pow(std::numbers::sqrt2 - 1, 0.25);
  const double scale = 1 / (1 + std::numbers::sqrt2 * w + w * w);
  std::array<PoseNumbers, 2> in{samples[0], samples[0]};
  std::array<PoseNumbers, 2> out = in;
  for (PoseNumbers& sample : samples) {
    const PoseNumbers next = scale * (w * w * (sample + 2 * in[0] + in[1]) - 2 * (w * w - 1) * out[0] -
                                      (1 - std::numbers::sqrt2 * w + w * w) * out[1]);
    in = {sample, in[0]};
    out = {next, out[0]};
    sample = next;
  }
}

/// Goes on past the last sample as its mirror image through that sample, which keeps its speed.
void extend(std::vector<PoseNumbers>& samples, std::size_t count) {
  for (const std::size_t size = samples.size() + count; samples.size() < size;) {
    const std::size_t last = samples.size() - 1;
    for (std::size_t k = 1; k <= last && samples.size() < size; ++k)
      samples.push_back(PoseNumbers(2 * samples[last] - samples[last - k]));
  }
}

}  // namespace

Vec3 turns_of(const Mat3& rotation, AxisOrder order) {
  const std::string axes = name_of(order);
  Mat3 renamed;
  if (axes[0] == axes[2]) {
    // Renaming the axes turns any such order into xyx.
    renamed << Vec3::Unit(axes[0] - 'x'), Vec3::Unit(axes[1] - 'x'),
        Vec3::Unit(axes[0] - 'x').cross(Vec3::Unit(axes[1] - 'x'));
    const Mat3 m = renamed.transpose() * rotation * renamed;
    const double sine = std::hypot(m(1, 0), m(2, 0));
    const double second = std::atan2(sine, m(0, 0));
    return degrees(1) * (sine < 1e-9 ? Vec3(std::atan2(m(2, 1), m(1, 1)), second, 0)
                                     : Vec3(std::atan2(m(1, 0), -m(2, 0)), second, std::atan2(m(0, 1), m(0, 2))));
  }
  // Renaming the axes turns any other order into zyx. If that mirrors them, every angle changes sign.
  renamed << Vec3::Unit(axes[2] - 'x'), Vec3::Unit(axes[1] - 'x'), Vec3::Unit(axes[0] - 'x');
  return renamed.determinant() * angles_from_rotation(renamed.transpose() * rotation * renamed).reverse();
}

Mat3 rotation_from_turns(const Vec3& turns, AxisOrder order) {
  Mat3 rotation = Mat3::Identity();
  for (int k = 0; k < 3; ++k) rotation *= rotation_from_vector(radians(turns[k]) * Vec3::Unit(name_of(order)[k] - 'x'));
  return rotation;
}

Rigid frame_from_landmarks(const Vec3& origin, const Vec3& along, const Vec3& towards, int first, int second) {
  constexpr double kLeastDegrees = 2;
  const Vec3 axis = (along - origin).normalized();
  const Vec3 normal = axis.cross((towards - origin).normalized());
  if (!(normal.norm() > radians(kLeastDegrees)))
    throw InputError("the three landmarks lie on one line, and so fix no frame");
  Mat3 axes;
  axes.col(first) = axis;
  axes.col(second) = normal.normalized().cross(axis);
  axes.col(3 - first - second) = ((first + 1) % 3 == second ? 1 : -1) * normal.normalized();
  return motion_about(Vec3::Zero(), axes, origin);
}

Breadth breadth_at_knee(std::span<const Vec3> vertices, const Rigid& volume_from_anatomy, bool is_femur) {
  constexpr double kNearMm = 30;
  const Rigid anatomy_from_volume = volume_from_anatomy.inverse();
  const auto from_joint = [&](const Vec3& vertex) { return (is_femur ? 1 : -1) * (anatomy_from_volume * vertex).y(); };
  const double nearest = from_joint(std::ranges::min(vertices, {}, from_joint));
  Eigen::AlignedBox3d box;
  for (const Vec3& vertex : vertices) {
    if (from_joint(vertex) < nearest + kNearMm) box.extend(anatomy_from_volume * vertex);
  }
  return {box.center().z(), box.sizes().z(), box.sizes().x()};
}

HelicalAxis helical_axis_of(const Rigid& motion) {
  const Vec3 turn = vector_from_rotation(motion.linear());
  const Vec3 direction = turn.normalized();
  const Vec3 shift = motion.translation();
  const double slide = direction.dot(shift);
  return {direction, (shift - slide * direction + direction.cross(shift) / std::tan(turn.norm() / 2)) / 2,
          degrees(turn.norm()), slide};
}

std::vector<Rigid> low_pass(std::span<const Rigid> poses, double cutoff, const Vec3& centre) {
  if (poses.size() < 3) return {poses.begin(), poses.end()};
  std::vector<PoseNumbers> samples;
  for (const Rigid& pose : poses) {
    Eigen::Vector4d quaternion = Eigen::Quaterniond(pose.linear()).coeffs();
    if (!samples.empty() && quaternion.dot(samples.back().tail<4>()) < 0) quaternion *= -1;
    samples.emplace_back() << pose * centre, quaternion;
  }
  // The filter's start has died away by the time that it reaches the real samples.
  const auto margin = static_cast<std::size_t>(std::min(3 / cutoff, 1e5));
  for (int end = 0; end < 2; ++end) {
    extend(samples, margin);
    std::ranges::reverse(samples);
  }
  for (int pass = 0; pass < 2; ++pass) {
    butterworth(samples, cutoff);
    std::ranges::reverse(samples);
  }
  std::vector<Rigid> filtered;
  for (const PoseNumbers& sample : std::span(samples).subspan(margin, poses.size())) {
    filtered.push_back(motion_about(centre, Eigen::Quaterniond(sample.tail<4>()).normalized().toRotationMatrix(),
                                    sample.head<3>() - centre));
  }
  return filtered;
}

Rigid smooth_pose(std::span<const TimedPose> poses, double sigma, const Vec3& centre) {
  const Rigid& reference = poses[0].pose;
  Mat3 normal = Vec3(0, 1e-9, 1e-6).asDiagonal();  // with one or two poses, the parabola becomes a point or a line
  Eigen::Matrix<double, 3, 6> sums = Eigen::Matrix<double, 3, 6>::Zero();
  for (const TimedPose& sample : poses) {
    const double t = sample.time / sigma;
    const Vec3 powers(1, t, t * t);
    normal += std::exp(-t * t / 2) * powers * powers.transpose();
    sums += std::exp(-t * t / 2) * powers * step_between(reference, sample.pose, centre).transpose();
  }
  return motion_about(reference * centre, Vec6((normal.inverse() * sums).row(0))) * reference;
}

}  // namespace rayfit
