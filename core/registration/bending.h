#pragma once

#include "core/evidence/evidence.h"
#include "core/search/population.h"

namespace rayfit {

/// A quick, coarse bend from a rigid pose, on the coarser levels.
struct TrialBend {
  Rigid pose = Rigid::Identity();
  Deformation deformation;
  double gain = 0;  ///< the share by which it raises the score on the judging level
  std::vector<PartMatch> parts;
};

/// One look decides whether to climb at all. None if too little bone is in view to tell.
std::optional<TrialBend> try_bending(Evaluator& evaluator, const Rigid& pose);

/// What the trial would move from `pose`, a refinement of its own. `targets` are the
/// places in the volume where that matters.
NonRigidResidual misfit_of(const TrialBend& trial, const Evaluator& evaluator, const Rigid& pose,
                           std::span<const Vec3> targets);

/// Tries a misfit's move on the finest level, which had no hand in finding it.
FineLook look_finely(const NonRigidResidual& non_rigid, Evaluator& evaluator, const Rigid& pose);

/// Whether a place of the volume lies in a part that no view shows where the fit has it.
bool is_unmatched_at(const NonRigidResidual& non_rigid, const Vec3& place);

struct BendFit {
  Rigid pose = Rigid::Identity();  ///< the nearest rigid one
  Deformation deformation;
  Score score;                          ///< on the finest level
  Evidence match;                       ///< with each view's pull
  NonRigidResidual non_rigid;           ///< only the parts that it could not follow
  Vec3 centre = Vec3::Zero();           ///< of the bone in view, in the world
  Mat6 pose_covariance = Mat6::Zero();  ///< of a step about `centre`
  std::vector<Mat3> errors;             ///< the covariance at each probe
  double radius_mm = 0;                 ///< the median, over the targets or else the bone in view
};

/// Follows the body's bend from a rigid pose. How stiff it is comes from the pictures.
std::optional<BendFit> fit_bend(Evaluator& evaluator, const Rigid& pose, std::span<const Vec3> targets,
                                std::span<const Vec3> probes);

}  // namespace rayfit
