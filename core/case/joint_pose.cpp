#include "core/case/joint_pose.h"

#include <fmt/ranges.h>

#include "core/registration/relative_pose.h"

namespace rayfit {

std::string JointPose::in_words() const {
  if (verdict == Verdict::failed)
    return fmt::format("Joint '{}' was not measured, as a bone of it was not found.", name);
  std::array<std::string, 6> each;
  for (int i = 0; i < 6; ++i)
    each[i] = fmt::format("{:+.2f}", values[i]) + (half_widths ? fmt::format(" ± {:.2f}", (*half_widths)[i]) : "");
  const std::string angles =
      angle_names.empty() ? fmt::format("({})° about {}", fmt::join(std::span(each).last(3), ", "), name_of(order))
                          : fmt::format("{}° of {}, {}° of {} and {}° of {}", each[3], angle_names[0], each[4],
                                        angle_names[1], each[5], angle_names[2]);
  return fmt::format("Joint '{}' stands at {}, and at ({}) mm ({}{}).{}{}", name, angles,
                     fmt::join(std::span(each).first(3), ", "), half_widths ? "95%, " : "", name_of(verdict),
                     reason.empty() ? "" : " ", reason);
}

std::vector<JointPose> joint_poses(std::span<const Joint> joints, std::span<const Object> objects,
                                   const Outcome& outcome) {
  std::vector<JointPose> poses;
  for (const Joint& joint : joints) {
    if (joint.awaited_frame) continue;
    const ObjectOutcome& parent = outcome.objects[joint.parent];
    const ObjectOutcome& child = outcome.objects[joint.child];
    JointPose& pose = poses.emplace_back(
        JointPose{joint.entry.name, joint.entry.order,
                  joint.values(joint.parent_from_child(parent.world_from_volume, child.world_from_volume)),
                  std::nullopt, std::max(parent.as_pose_alone().verdict, child.as_pose_alone().verdict)});
    pose.reason = joint.doubt;
    if (pose.verdict == Verdict::trusted) {
      const std::array<Rigid, 2> both{parent.world_from_volume, child.world_from_volume};
      const std::array centres{objects[joint.parent].volume->centre(), objects[joint.child].volume->centre()};
      pose.reason = joint.unlike_a_knee({&both, 1}, centres).value_or(joint.doubt);
    }
    if (!pose.reason.empty()) pose.verdict = std::max(pose.verdict, Verdict::doubtful);
    if (joint.entry.preset) std::ranges::copy(joint.angle_names(), std::back_inserter(pose.angle_names));
    const std::optional<RelativeError> error = relative_error(objects, outcome, joint.child, joint.parent);
    if (!error) continue;
    constexpr double kStep = 1e-5;
    Mat6 by_step;
    for (int k = 0; k < 6; ++k) {
      const Rigid moved = motion_about(error->centre, Vec6(kStep * Vec6::Unit(k))) * child.world_from_volume;
      by_step.col(k) =
          (joint.values(joint.parent_from_child(parent.world_from_volume, moved), pose.values) - pose.values) / kStep;
    }
    const Vec6 variances = congruent(by_step, error->covariance).diagonal();
    pose.half_widths = variances.allFinite()
                           ? Vec6((Uncertainty::kDeviations * variances.cwiseAbs().cwiseSqrt()).cwiseMin(kUnknownMm))
                           : Vec6::Constant(kUnknownMm);
  }
  return poses;
}

}  // namespace rayfit
