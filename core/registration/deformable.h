#pragma once

#include "core/registration/outcome.h"
#include "core/solve/solver.h"

namespace rayfit {

/// With fewer points of the bone in view, no deformation can be told.
inline constexpr std::size_t kLeastBone = 24;

/// A quick, coarse deformation from a rigid pose, on the coarser levels.
struct TrialDeformation {
  Rigid pose = Rigid::Identity();
  Deformation deformation;
  double gain = 0;  ///< the share by which it raises the score on the judging level
  std::vector<PartMatch> parts;
};
/// One look decides whether to optimise at all. None if too little bone is in view to tell.
std::optional<TrialDeformation> try_deforming(Evaluator& evaluator, const Rigid& pose);

/// What the trial would move from `pose`, a refinement of its own. `targets` are the points where that matters.
NonRigidResidual residual_of(const TrialDeformation& trial, Evaluator& evaluator, const Rigid& pose,
                             std::span<const Vec3> targets);
/// Whether a point of the volume lies in a part that no view shows where the fit has it.
bool is_unmatched_at(const NonRigidResidual& residual, const Vec3& point);

/// Points of the bone that a view shows or, with `in_two`, that two do where there are two.
std::vector<Vec3> bone_in_view(const Evaluator& evaluator, const Rigid& pose, bool in_two = false);

/// Replaces the rigid pose in `found`, its match and its errors by the deformed body's, unless too little is in view.
/// How stiff the body is comes from the images. A state that is `solved` already is only measured. Returns how well
/// each part then fits.
NonRigidResidual register_deformably(Evaluator& evaluator, const Object& object, const std::optional<State>& solved,
                                     ObjectOutcome& found);

}  // namespace rayfit
