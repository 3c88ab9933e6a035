#pragma once

#include "core/io/igtl/messages.h"
#include "core/workflow/live/answer.h"

namespace rayfit {

/// Throws InputError if an object's name cannot be a message's, nor that of a view that `takes_images`.
void check_message_names(const Case& input, bool takes_images);

/// A `TRANSFORM` for each trusted pose, the trusted points, and last the `STRING` with all the rest.
std::string messages_of(const Answer& answer, const Case& input);

/// An `IMAGE` for each view.
std::string messages_of(std::span<const ColourImage> overlays, const Answer& answer);

}  // namespace rayfit
