#pragma once

#include "core/objective/camera_blocks.h"
#include "core/registration/registration.h"

namespace rayfit {

/// One view's camera and distortion, fitted to one object with no help from the other views.
struct ViewFit {
  View view;                       ///< with its polarity settled, and an unknown camera's hand
  Rigid pose = Rigid::Identity();  ///< that the parameters go with
  Vec3 centre = Vec3::Zero();      ///< of the bone in view, in the world
  Vector parameters;               ///< of the view's blocks; see `add_blocks`
  CameraEvidence evidence;
};

/// How far off a view's camera may be.
CameraErrors errors_of(const View& view);

/// Adds a `FreeCameraBlock`, and a `DistortionBlock` if the view has one to fit.
void add_blocks(const View& view, int index, const Vec3& centre, const CameraErrors& errors, ParameterBlocks& blocks);

/// Searches by the stages until a fit stands out, and then fits its best rival and its mirror image with the same
/// freedom. `rivals_within_degrees` leaves out those that other views rule out.
ViewFit fit_view(ObjectLog& log, const Model& model, const View& view, const std::optional<Rigid>& start,
                 const Plan& plan, int seed, std::optional<double> rivals_within_degrees);

}  // namespace rayfit
