#pragma once

#include <deque>

#include "core/calibration/view_fit.h"
#include "core/objective/tiled_problem.h"

namespace rayfit {

/// All views' cameras and distortions, and some objects' poses, fitted together under the cameras' priors.
class JointFit {
 public:
  /// Puts the views, each fitted alone to one object, into one world: that of the cameras that were given, or else the
  /// first camera's.
  explicit JointFit(std::vector<ViewFit> alone);

  /// Of the object that the views were fitted to.
  [[nodiscard]] const Rigid& first_pose() const { return first_pose_; }

  /// Returns the objects' poses. Each begins at its `start`. A distortion that the pictures do not bear out is dropped.
  std::vector<Rigid> refine(const RunContext& context, std::span<const Object> objects, int reported_as);

  // These are of an object of the last refinement.
  /// By view and place: the covariance of the ray through that place of the volume, against the object.
  [[nodiscard]] std::vector<std::vector<Mat3>> ray_errors(std::size_t object, std::span<const Vec3> places) const;
  /// Gives the evidence the uncertainty of this fit's pose in the world. `keeps_own` adds the one that it has.
  void widen(std::size_t object, Evidence& evidence, bool keeps_own) const;

  /// As if they were calibrated: with the fitted cameras, and the distortions undone.
  [[nodiscard]] std::vector<View> corrected_views() const;
  [[nodiscard]] std::vector<CameraEvidence> evidence() const;

 private:
  [[nodiscard]] Placement placement() const;
  void climb_from(const std::vector<Rigid>& poses);
  /// Returns whether there was one.
  bool drop_idle_distortions();

  std::vector<ViewFit> views_;
  Rigid first_pose_;

  // The last refinement, with all that it borrows.
  std::optional<ObjectLog> log_;
  std::vector<std::shared_ptr<const Model>> models_;
  std::deque<Evaluator> evaluators_;
  std::deque<Motion> motions_;
  std::optional<TiledProblem> problem_;
  Vector parameters_;
  Matrix covariance_;
};

}  // namespace rayfit
