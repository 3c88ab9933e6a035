#pragma once

#include "core/registration/outcome.h"
#include "core/simulation/changed_body.h"
#include "core/workflow/studies/trial_kind.h"

namespace rayfit {

/// The scene of a spoilt trial. Its X-rays are simulated from a known scene's CT, through its cameras.
class SpoiltScene {
 public:
  /// Trials name points, and take the kinds of `spoilt`, in turn by `index`. With no `start_mm` there is no initial
  /// pose. Throws InputError if the scene does not suit the kind.
  SpoiltScene(Device& device, const Scene& known, const KnownObject& truth, TrialKind kind, int index,
              std::optional<double> start_mm, Random& random);

  [[nodiscard]] const Scene& scene() const { return scene_; }
  /// Never `spoilt`.
  [[nodiscard]] TrialKind kind() const { return kind_; }
  /// At the points in the order of their labels, or else over the bone in view: the distances from the true places or,
  /// without parallax, from the true rays.
  [[nodiscard]] std::vector<double> errors_of(const ObjectOutcome& found) const;

 private:
  void aim_cameras(const Rigid& truth, const Vec3& focus, Random& random);
  void expose(Device& device, const Volume& body, const std::array<Rigid, 2>& poses, Random& random);

  Scene scene_;
  TrialKind kind_;
  std::vector<Vec3> judged_;               ///< in the volume that the trial is given
  std::vector<std::vector<Vec3>> places_;  ///< in the world, for each answer that counts as right
};

}  // namespace rayfit
