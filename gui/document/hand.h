#pragma once

#include "core/scene/scene.h"

namespace rayfit::gui {

/// Where a drag in one view takes a point, so that it shows at `pixel` there. Of the points that do, it is the one that
/// moves least in the other views. If those look much the same way, it keeps its depth.
Vec3 dragged_place(std::span<const View> views, std::size_t dragged, const Vec3& place, const Vec2& pixel);

}  // namespace rayfit::gui
