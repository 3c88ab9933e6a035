#pragma once

#include "core/case/loaded_case.h"
#include "core/contact/contact.h"

namespace rayfit {

/// Reads and indexes a joint's surfaces, and tells `findings` what it takes for granted. Null if it has no contact.
/// Throws InputError for a surface that cannot belong to its object.
std::shared_ptr<const Contact> contact_of(const Joint& joint, std::span<const Object> objects, Findings& findings);

}  // namespace rayfit
