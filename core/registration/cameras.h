#pragma once

#include "core/scene/settings.h"
#include "core/search/population.h"

namespace rayfit {

struct CameraRefinement {
  Rigid pose = Rigid::Identity();
  Score score;
  Mat6 covariance = Mat6::Zero();  ///< of a step about `centre`, with the cameras in doubt
  Vec3 centre = Vec3::Zero();      ///< the bone's centroid, in the world
  bool at_bound = false;
  bool has_converged = false;

  /// Far from the bone that the cameras were fitted to, their turn adds to the shift.
  [[nodiscard]] Mat6 covariance_about(const Vec3& point) const;
};

/// Holds the first camera and moves the evaluator's others, within the settings' bounds, until all views agree.
///
/// Each view is registered alone. A disagreement is then split between the pose and that view's camera by how sure
/// each is, so the first view's weak depth comes mostly from the other cameras as they were given. From there the
/// pose and the cameras are refined together.
CameraRefinement refine_cameras(const SearchSpace& space, const Settings& settings, const Rigid& pose);

}  // namespace rayfit
