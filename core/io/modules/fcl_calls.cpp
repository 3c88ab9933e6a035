#include "core/io/modules/fcl_calls.h"

#include <fcl/geometry/bvh/BVH_model.h>
#include <fcl/narrowphase/distance.h>

namespace rayfit {
namespace {

using Hierarchy = fcl::BVHModel<fcl::OBBRSSd>;

std::shared_ptr<const void> hierarchy_of(const Mesh& mesh) {
  std::vector<fcl::Triangle> triangles;
  triangles.reserve(mesh.triangles.size());
  for (const auto& corners : mesh.triangles) triangles.emplace_back(corners[0], corners[1], corners[2]);
  auto hierarchy = std::make_shared<Hierarchy>();
  hierarchy->beginModel();
  hierarchy->addSubModel(mesh.vertices, triangles);
  hierarchy->endModel();
  return hierarchy;
}

ClosestPoints closest(const void* first, const void* second, const Rigid& first_from_second, double within_mm) {
  fcl::DistanceResultd result(within_mm);
  fcl::distance(static_cast<const Hierarchy*>(first), Rigid::Identity(), static_cast<const Hierarchy*>(second),
                first_from_second, fcl::DistanceRequestd(true), result);
  if (!(result.min_distance < within_mm)) return {within_mm};
  return {result.min_distance, result.nearest_points[0], result.nearest_points[1]};
}

}  // namespace
}  // namespace rayfit

extern "C" const rayfit::FclCalls rayfit_calls{rayfit::hierarchy_of, rayfit::closest};
