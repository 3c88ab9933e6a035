#pragma once

#include "core/io/source.h"
#include "core/io/text.h"

namespace rayfit {

/// A frame's file name, cut at its last number.
struct NumberedName {
  explicit NumberedName(const Source& file) : name(file.path().filename().string()) {
    const std::string stem = name.substr(0, name.size() - extension_of(file.path()).size());
    const std::size_t end = stem.find_last_of("0123456789") + 1;
    const std::size_t begin = end == 0 ? 0 : stem.find_last_not_of("0123456789", end - 1) + 1;
    number = parse_number(stem.substr(begin, end - begin));
    pattern = name.substr(0, begin) + '#' + name.substr(end);
  }

  std::string name;
  std::string pattern;
  std::optional<double> number;
};

}  // namespace rayfit
