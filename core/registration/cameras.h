#pragma once

#include "core/registration/climb.h"
#include "core/registration/settings.h"

namespace rayfit {

struct CameraRefinement {
  Rigid pose = Rigid::Identity();
  Mat6 covariance = Mat6::Zero();  ///< of the pose about its bone's centroid, with the cameras in doubt
  bool at_bound = false;
};

/// Holds the first camera and moves the matcher's others, within the settings' bounds, until all views agree.
///
/// Each view is registered alone. A disagreement is then split between the pose and that view's camera by how sure
/// each is, so the first view's weak depth comes mostly from the other cameras as they were given.
CameraRefinement refine_cameras(const Workbench& bench, const Settings& settings, const Rigid& pose);

}  // namespace rayfit
