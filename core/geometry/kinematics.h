#pragma once

#include <span>
#include <vector>

#include "core/base/names.h"
#include "core/geometry/rigid.h"

namespace rayfit {

/// Three turns, each about an axis that the turns before it have carried along: xyz is `Rx Ry Rz`.
enum class AxisOrder { xyz, xzy, yxz, yzx, zxy, zyx, xyx, xzx, yxy, yzy, zxz, zyz };

template <>
struct Names<AxisOrder> {
  static constexpr std::array values{"xyz", "xzy", "yxz", "yzx", "zxy", "zyx",
                                     "xyx", "xzx", "yxy", "yzy", "zxz", "zyz"};
};

/// In degrees and in that order. The second is within 90 either way, or from 0 to 180 if the first axis comes again.
Vec3 turns_of(const Mat3& rotation, AxisOrder order);
Mat3 rotation_from_turns(const Vec3& turns, AxisOrder order);

/// A frame whose axis `first` runs from `origin` through `along`, and whose axis `second` points to the side of
/// `towards`. Throws InputError if the three nearly lie on a line.
Rigid frame_from_landmarks(const Vec3& origin, const Vec3& along, const Vec3& towards, int first, int second);

/// Where a knee's body meets the other, from side to side.
struct Breadth {
  double middle_mm = 0;  ///< along the anatomical z
  double width_mm = 0;
  double depth_mm = 0;
};

/// Of the femur's lowest part or the tibia's highest, in a frame whose y points up and whose z points sideways.
Breadth breadth_at_knee(std::span<const Vec3> vertices, const Rigid& volume_from_anatomy, bool is_femur);

/// A rigid motion as a turn about a line and a slide along it.
struct HelicalAxis {
  Vec3 direction;
  Vec3 point;  ///< the line's nearest to the origin
  double turn_degrees = 0;
  double slide_mm = 0;
};

/// The motion must turn.
HelicalAxis helical_axis_of(const Rigid& motion);

struct TimedPose {
  double time = 0;
  Rigid pose = Rigid::Identity();
};

/// The pose at time 0 of a parabola through the poses, with Gaussian weights of width `sigma`. It is fitted to steps
/// about `centre` (in the volume) from the first pose, so neither angles that wrap nor a far origin disturb it.
Rigid smooth_pose(std::span<const TimedPose> poses, double sigma, const Vec3& centre);

/// A second-order Butterworth filter, run forward and backward over the place of `centre` and over the rotation.
/// Together the two passes halve the power at `cutoff`, in cycles a frame and below 0.5.
std::vector<Rigid> low_pass(std::span<const Rigid> poses, double cutoff, const Vec3& centre);

}  // namespace rayfit
