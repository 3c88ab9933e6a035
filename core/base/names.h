#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rayfit {

/// Specialise with `static constexpr std::array values`: the spellings of an enum's values, in their order.
template <class Enum>
struct Names;

template <class Enum>
std::string name_of(Enum value) {
  return Names<Enum>::values.at(static_cast<std::size_t>(value));
}

template <class Enum>
std::vector<std::string> names_of() {
  return {Names<Enum>::values.begin(), Names<Enum>::values.end()};
}

template <class Enum>
std::optional<Enum> from_name(std::string_view name) {
  for (std::size_t i = 0; i < Names<Enum>::values.size(); ++i) {
    if (name == Names<Enum>::values[i]) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace rayfit
