#pragma once

#include "core/registration/outcome.h"
#include "core/search/population.h"

namespace rayfit {

/// Adds to a found pose's evidence and errors what its model may have got wrong: the bone at each named place is
/// matched by itself, or else the bone that fits worst, and the views are held against each other.
void measure_model_errors(const SearchSpace& space, const Object& object, ObjectOutcome& found);

/// Moves a treatment's pose with the bone at its target, once that has been measured, and widens its intervals alike.
void follow_target(const SearchSpace& space, const Object& object, ObjectOutcome& found);

}  // namespace rayfit
