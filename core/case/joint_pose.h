#pragma once

#include "core/case/joints.h"
#include "core/registration/outcome.h"

namespace rayfit {

/// How a joint stands in one registration.
struct JointPose {
  std::string name;
  AxisOrder order = AxisOrder::xyz;
  Vec6 values = Vec6::Zero();            ///< as `Joint::values`
  std::optional<Vec6> half_widths;       ///< of 95% intervals; none if an axis was locked
  Verdict verdict = Verdict::failed;     ///< the worse of the two poses'
  std::vector<std::string> angle_names;  ///< if a preset gives them
  std::string reason;                    ///< if it is doubtful for a cause of its own

  [[nodiscard]] std::string in_words() const;
};

/// Of each joint, with values that mean nothing where its verdict is failed. It needs only what a result stores.
std::vector<JointPose> joint_poses(std::span<const Joint> joints, std::span<const Object> objects,
                                   const Outcome& outcome);

}  // namespace rayfit
