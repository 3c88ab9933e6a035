#pragma once

#include <fmt/ranges.h>

#include "core/backend/projection.h"
#include "core/base/error.h"
#include "core/geometry/camera.h"

// Tensors and streams arrive as addresses, so the module needs none of PyTorch's headers and suits every version of it.
// rayfit.torch checks their shapes and types.
namespace rayfit {

using Address = std::uintptr_t;
/// The first item's address, and how many floats lie between items.
using Items = std::pair<Address, std::size_t>;
/// The count, the height and the width.
using BatchShape = std::array<int, 3>;

template <class Element = float>
Element* at(Address address) {
  return reinterpret_cast<Element*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline Strided strided(const Items& items) { return {at(items.first), items.second}; }

template <class Choice>
Choice chosen(const char* what, const std::string& name) {
  if (const std::optional<Choice> choice = from_name<Choice>(name)) return *choice;
  throw InputError(fmt::format("{} must be one of {}, not '{}'", what, fmt::join(names_of<Choice>(), ", "), name));
}

}  // namespace rayfit
