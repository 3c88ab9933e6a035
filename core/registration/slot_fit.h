#pragma once

#include "core/registration/registration.h"

namespace rayfit {

/// Settles what no input says of a scene's slot cameras: their sources' sides and distances, and how their pixels are
/// spaced. Each choice is searched for as the plan of the largest object has it, and the best is kept.
class SlotFit {
 public:
  SlotFit(const RunContext& context, Scene scene, std::vector<Plan> plans);

  /// With the cameras settled, and the pose that was found as that object's initial one.
  [[nodiscard]] const Scene& scene() const { return scene_; }
  [[nodiscard]] const std::vector<Plan>& plans() const { return plans_; }

  /// Adds what the choices that lost would have given to an outcome of that scene.
  void add_evidence(Outcome& outcome) const;

 private:
  /// Returns the poses that were found with the sides that won, best first. `views` are one or two of the scene's.
  Candidates settle(const RunContext& context, const Object& object, const Plan& plan,
                    const std::vector<std::size_t>& views);

  Scene scene_;
  std::vector<Plan> plans_;

  std::size_t anchor_ = 0;
  std::vector<Rival> rivals_;
  Vec3 step_to_other_spacing_ = Vec3::Zero();
  std::vector<Reason> doubts_;
};

}  // namespace rayfit
