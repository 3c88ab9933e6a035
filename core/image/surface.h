#pragma once

#include "core/image/survey.h"

namespace rayfit {

/// The skin of an object's bone as small discs, in the volume's frame. It is for images only.
struct Surface {
  struct Disc {
    Eigen::Vector3f place;
    Eigen::Vector3f normal;  ///< outwards, of length 1
  };
  std::vector<Disc> discs;
  float spacing_mm = 0;  ///< between neighbours
};

/// Large volumes are averaged down first, so the count of discs is bounded. What the survey leaves out, this does too.
Surface surface_of(const Volume& volume, const Survey& survey);

}  // namespace rayfit
