#pragma once

#include <memory>

#include "core/geometry/mesh.h"
#include "core/io/modules/module.h"

namespace rayfit {

/// The closest points of two surfaces, both in the first one's frame.
struct ClosestPoints {
  double mm = 0;
  Vec3 on_first = Vec3::Zero();
  Vec3 on_second = Vec3::Zero();
};

struct FclCalls {
  static constexpr const char* kModule = "librayfit-contact.so";

  /// A bounding volume hierarchy, which any number of threads may ask.
  std::shared_ptr<const void> (*hierarchy_of)(const Mesh& mesh);
  /// If they are no closer than `within_mm`, that is the distance, and the points mean nothing.
  ClosestPoints (*closest)(const void* first, const void* second, const Rigid& first_from_second, double within_mm);
};

}  // namespace rayfit
