#include "gui/document/hand.h"

namespace rayfit::gui {

Vec3 dragged_place(std::span<const View> views, std::size_t dragged, const Vec3& place, const Vec2& pixel) {
  constexpr double kLeastSine = 0.25;  // below this a small drag would be a long way in depth
  const Camera& camera = views[dragged].camera;
  const Vec3 along = camera.ray(pixel).normalized();
  const Vec3 level = camera.point_at(pixel, std::max(camera.depth(place), 10.0));
  double pull = 0;
  double stiffness = 0;
  for (std::size_t i = 0; i < views.size(); ++i) {
    const Vec3 sight = views[i].camera.ray_to(place).normalized();
    if (i == dragged || along.cross(sight).norm() < kLeastSine) continue;
    pull -= along.cross(sight).dot((level - place).cross(sight));
    stiffness += along.cross(sight).squaredNorm();
  }
  return stiffness > 0 ? Vec3(level + pull / stiffness * along) : level;
}

}  // namespace rayfit::gui
