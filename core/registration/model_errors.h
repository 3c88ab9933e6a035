#pragma once

#include "core/registration/outcome.h"
#include "core/search/population.h"

namespace rayfit {

/// Adds to a found pose's evidence and errors what its model may have got wrong: the bone at each named place is
/// matched by itself, or else the bone that fits worst, and the views are held against each other.
void measure_model_errors(const SearchSpace& space, const Object& object, ObjectOutcome& found);

/// Moves a treatment's pose with the bone at its target, once that has been measured, and widens its intervals alike.
void follow_target(const SearchSpace& space, const Object& object, ObjectOutcome& found);

/// Two views see only one of the three ways in which a camera or the patient can have shifted between them. An error
/// that shows there is likely as large along the first beam, where less parallax makes more of it.
Mat3 unseen_camera_error(std::span<const View> views, const Rigid& world_from_volume, const Vec3& centre,
                         double epipolar_mm);

}  // namespace rayfit
