#pragma once

#include <optional>

#include "core/base/image.h"
#include "core/geometry/camera.h"

namespace rayfit {

/// The middle of a ball's shadow, in either polarity, near that of a place. None if what is there has another size, as
/// a dead pixel has.
std::optional<Vec2> middle_of_ball(const Image& image, const Camera& camera, const Vec3& near, double diameter_mm);

}  // namespace rayfit
