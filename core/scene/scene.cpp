#include "core/scene/scene.h"

#include <cmath>

namespace rayfit {

std::optional<Vec3> where_views_cross(std::span<const View> views) {
  std::vector<Camera> cameras;
  for (const View& view : views) cameras.push_back(view.camera);
  return where_views_cross(cameras);
}

Vec3 expected_place(std::span<const View> views) {
  const View& view = views[0];
  const double depth = std::sqrt(view.depth.nearest * view.depth.farthest);
  return where_views_cross(views).value_or(view.camera.source() + depth * view.camera.ray(view.camera.middle()));
}

}  // namespace rayfit
