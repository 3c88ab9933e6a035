#pragma once

#include <span>

#include "core/base/names.h"
#include "core/geometry/rigid.h"

namespace rayfit {

/// Three turns, each about an axis that the turns before it have carried along: xyz is `Rx Ry Rz`.
enum class AxisOrder { xyz, xzy, yxz, yzx, zxy, zyx };

template <>
struct Names<AxisOrder> {
  static constexpr std::array values{"xyz", "xzy", "yxz", "yzx", "zxy", "zyx"};
};

/// In degrees and in that order, with the second within 90 either way.
Vec3 cardan_angles(const Mat3& rotation, AxisOrder order);

struct TimedPose {
  double time = 0;
  Rigid pose = Rigid::Identity();
};

/// The pose at time 0 of a parabola through the poses, with Gaussian weights of width `sigma`. It is fitted to steps
/// about `centre` (in the volume) from the first pose, so neither angles that wrap nor a far origin disturb it.
Rigid smooth_pose(std::span<const TimedPose> poses, double sigma, const Vec3& centre);

}  // namespace rayfit
