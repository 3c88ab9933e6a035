#include "core/scene/scene.h"

#include <fmt/format.h>

#include "core/base/error.h"

#include <algorithm>
#include <cmath>

namespace rayfit {
namespace {

double sine_between(const View& a, const View& b) {
  return a.camera.ray(a.camera.middle()).normalized().cross(b.camera.ray(b.camera.middle()).normalized()).norm();
}

}  // namespace

std::vector<Vec3> Object::targets() const {
  std::vector<Vec3> places;
  for (const auto& [label, point] : points) places.push_back(point);
  if (focus || planned) places.push_back(focus ? focus->center() : Vec3(planned->inverse().translation()));
  return places;
}

void require_images(std::span<const View> views) {
  for (const View& view : views) {
    if (!view.image) throw InputError(fmt::format("view '{}' has no image to register to", view.name));
  }
}

void require_exact_cameras(std::span<const View> views, std::string_view purpose) {
  for (const View& view : views) {
    if (view.camera_kind != CameraKind::exact)
      throw Refusal({Code::camera_not_exact, fmt::format("{} needs exact cameras, but that of '{}' is {}", purpose,
                                                         view.name, name_of(view.camera_kind))});
  }
}

std::optional<Vec3> where_views_cross(std::span<const View> views) {
  std::vector<Camera> cameras;
  for (const View& view : views) cameras.push_back(view.camera);
  return where_views_cross(cameras);
}

double views_per_direction(std::span<const View> views) {
  std::vector<const View*> distinct;
  for (const View& view : views) {
    if (std::ranges::all_of(distinct,
                            [&](const View* other) { return sine_between(view, *other) >= kLeastParallaxSine; }))
      distinct.push_back(&view);
  }
  return static_cast<double>(views.size()) / static_cast<double>(distinct.size());
}

std::array<int, 2> widest_pair(std::span<const View> views) {
  const auto farthest_from = [&](int from) {
    int best = (from + 1) % static_cast<int>(views.size());
    for (int i = 0; i < std::ssize(views); ++i) {
      if (sine_between(views[from], views[i]) > sine_between(views[from], views[best]) + 1e-9) best = i;
    }
    return best;
  };
  const int second = farthest_from(0);
  return {farthest_from(second), second};
}

Vec3 expected_place(std::span<const View> views) {
  const View& view = views[0];
  const double depth = std::sqrt(view.depth.nearest * view.depth.farthest);
  return where_views_cross(views).value_or(view.camera.point_at(view.camera.middle(), depth));
}

}  // namespace rayfit
