#pragma once

#include "core/evidence/evidence.h"
#include "core/objective/pyramid.h"

namespace rayfit {

/// Turns over each view whose polarity is a guess and whose match is negative. Returns whether there was one.
bool correct_polarities(Pyramid& pyramid, const Evidence& evidence);

/// Tells the user that a view was turned over.
std::string polarity_note(const std::string& view, const Intensity& fitted);

}  // namespace rayfit
