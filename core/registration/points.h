#pragma once

#include "core/registration/outcome.h"

namespace rayfit {

// Where an object's points lie, and how surely.

/// The points of the volume whose errors are worked out: the object's targets, and then a lattice over the volume.
std::vector<Vec3> probes_of(const Object& object);

/// The radius that holds 95% of a Gaussian's errors.
double radius_of(const Mat3& covariance);

/// The part of a covariance that lies across a ray.
Mat3 across_ray(const Mat3& covariance, const Vec3& direction);

/// The errors that a rigid pose's uncertainty leaves at the probes.
std::vector<Mat3> rigid_errors(const ObjectOutcome& found, std::span<const Vec3> probes);

/// Fills in the outcome's points, error bound and ray variances from its errors. The points' verdicts are left out.
void place_points(const Object& object, std::span<const ViewOutcome> views, ObjectOutcome& found);

}  // namespace rayfit
