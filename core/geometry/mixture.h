#pragma once

// Where a point may be, as a Gaussian or a mixture of them.

#include <span>

#include "core/geometry/rigid.h"

namespace rayfit {

struct Component {
  double weight = 0;  ///< those of a mixture add up to 1
  Vec3 mean = Vec3::Zero();
  Mat3 covariance = Mat3::Zero();
};

/// The radius about `centre` that holds 95% of a mixture. It is no number if the mixture is none.
double radius_about(std::span<const Component> mixture, const Vec3& centre);

/// The mean of the heaviest cluster of components, whose means lie `within_mm` of one of them. The mean of all could
/// lie between two clusters, where the point is not.
Vec3 mode_of(std::span<const Component> mixture, double within_mm);

}  // namespace rayfit
