#include "core/objective/parameters.h"

#include <algorithm>

namespace rayfit {

void PoseBlock::apply(std::span<const double> parameters, Placement& placement) const {
  Vec6 padded = Vec6::Zero();
  std::ranges::copy(parameters, padded.data());
  Rigid& pose = placement.world_from_volume[object_];
  pose = motion_.constrain(chart_.moved(pose, padded));
}

CameraBlock::CameraBlock(std::size_t view, const Vec3& centre, double radius_mm, const Vec6& expected,
                         const Vec6& deviations)
    : view_(view), centre_(centre) {
  step_per_unit_ << Vec3::Ones(), Vec3::Constant(1 / radius_mm);
  const Vec6 precisions = step_per_unit_.cwiseQuotient(deviations).cwiseAbs2();
  prior_ = {Vec6(expected.cwiseQuotient(step_per_unit_)), Mat6(precisions.asDiagonal())};
}

void CameraBlock::apply(std::span<const double> parameters, Placement& placement) const {
  Affine& motion = placement.world_from_camera_world[view_];
  motion = motion_about(centre_, Vec6(step_per_unit_.cwiseProduct(Vec6(parameters.data())))) * motion;
}

}  // namespace rayfit
