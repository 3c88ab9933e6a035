#pragma once

#include "core/scene/settings.h"
#include "core/search/population.h"

namespace rayfit {

struct CameraRefinement {
  Rigid pose = Rigid::Identity();
  Score score;
  Mat6 covariance = Mat6::Zero();  ///< of the pose about its bone's centroid, with the cameras in doubt
  bool at_bound = false;
  bool has_converged = false;
};

/// Holds the first camera and moves the evaluator's others, within the settings' bounds, until all views agree.
///
/// Each view is registered alone. A disagreement is then split between the pose and that view's camera by how sure
/// each is, so the first view's weak depth comes mostly from the other cameras as they were given. From there the
/// pose and the cameras are refined together.
CameraRefinement refine_cameras(const SearchSpace& space, const Settings& settings, const Rigid& pose);

}  // namespace rayfit
