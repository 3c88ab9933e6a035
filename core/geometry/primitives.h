#pragma once

#include "core/geometry/rigid.h"

// Spheres and cylinders through points, by least squares. Each throws InputError if the points do not fix one.
namespace rayfit {

struct RoundFit {
  Vec3 centre = Vec3::Zero();
  Vec3 axis = Vec3::Zero();  ///< of a cylinder
  double radius_mm = 0;
  double residual_mm = 0;  ///< root mean square
};

RoundFit fit_sphere(std::span<const Vec3> points);
RoundFit fit_cylinder(std::span<const Vec3> points);

}  // namespace rayfit
