#pragma once

#include "core/evidence/evidence.h"
#include "core/objective/evaluator.h"
#include "core/registration/plan.h"
#include "core/state/camera_blocks.h"

namespace rayfit {

/// One view's camera and distortion, as far as they have been self-calibrated.
struct ViewFit {
  View view;                           ///< with its polarity settled, and an unknown camera's hand
  std::optional<CameraErrors> errors;  ///< none if the camera is exact
  Rigid pose = Rigid::Identity();      ///< of the object that it was fitted to
  Vec3 centre = Vec3::Zero();          ///< of the bone in view, in the world
  Vector camera = Vector::Zero(CameraBlock::kMostValues);
  Vector distortion;  ///< empty at first
  CameraEvidence evidence;

  /// Adds a block for the camera unless it is exact, and then one for a distortion that is to be fitted.
  void add_blocks(std::size_t index, State& state) const;
  /// Takes the values of those blocks, and returns the blocks after them.
  std::span<const ParameterBlock> take_values(std::span<const ParameterBlock> blocks);
};

/// Fits a view to one object with no help from the others. It searches by the plan's stages until a fit stands out, and
/// then fits its best rival and its mirror image with the same freedom. `rivals_within_degrees` leaves out those that
/// other views rule out.
ViewFit fit_view(ObjectLog& log, const Model& model, const View& view, const std::optional<Rigid>& initial_pose,
                 const Plan& plan, int seed, std::optional<double> rivals_within_degrees);

}  // namespace rayfit
