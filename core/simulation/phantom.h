#pragma once

#include "core/base/names.h"
#include "core/image/volume.h"

namespace rayfit {

/// Made-up anatomy, with cortex, texture and no symmetry. The trunks are in HU, with soft tissue and gas; the single
/// bones are densities, as if masked out of a CT.
enum class PhantomKind { pelvis, spine, femur, tibia, chest };

template <>
struct Names<PhantomKind> {
  static constexpr std::array values{"pelvis", "spine", "femur", "tibia", "chest"};
};

inline bool is_trunk(PhantomKind kind) { return kind != PhantomKind::femur && kind != PhantomKind::tibia; }

struct PhantomOptions {
  PhantomKind kind = PhantomKind::pelvis;
  int seed = 0;  ///< another seed is another individual
  double voxel_mm = 2;
  /// As a CT has it: a trunk lies on a couch and is cut off at both ends. Otherwise it is as an X-ray sees it.
  bool as_scanned = true;
};

Volume make_phantom(const PhantomOptions& options);

}  // namespace rayfit
