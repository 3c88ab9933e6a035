#pragma once

#include "core/case/findings.h"
#include "core/case/objects.h"

namespace rayfit {

struct Structure {
  std::string name;
  std::shared_ptr<const Volume> mask;  ///< in the first object's frame
  double cubic_cm = 0;
  Vec3 centroid = Vec3::Zero();
  bool is_matched = false;
};

/// Those that the entry asks to draw or to match on. Refuses structures that were drawn on another scan.
std::vector<Structure> read_structures(const RadiotherapyEntry& entry, const ObjectVolume& volume, Findings& findings);

/// Limits the match to what each view shows of the structure and its margin at the object's initial pose. The whole CT
/// is still drawn there, since a piece that was cut out of it would have edges that no X-ray has.
void match_on(const Structure& structure, double margin_mm, Scene& scene);

}  // namespace rayfit
