#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/geometry/rigid.h"

namespace rayfit {

/// A calibration phantom, as XMALab describes one.
struct Framespec {
  std::vector<Vec3> beads;           ///< in the file's own unit
  std::map<std::string, int> names;  ///< in lower case, to a bead's index

  /// The index of a bead, from its name or its number from 1. Throws InputError if there is none.
  [[nodiscard]] int find(std::string_view name_or_number) const;
};

/// The .csv: a header, which may scale the axes, and then x, y, z and perhaps a name on each line.
Framespec parse_framespec(std::string_view text);

/// Adds the names of a .ref, whose lines hold a bead's number and its name.
void add_references(std::string_view text, Framespec& framespec);

}  // namespace rayfit
