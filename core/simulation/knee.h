#pragma once

#include "core/geometry/mesh.h"

// A made-up replacement of a right knee. In both components' frames x points forward, y up and z to the right.
namespace rayfit {

/// Its condyles are spheres of this radius, whose centres lie this far to each side of the origin.
inline constexpr double kCondyleRadiusMm = 24;
inline constexpr double kCondyleOffsetMm = 22;
/// Between them and the tray, where the insert would be.
inline constexpr double kInsertMm = 8;

Mesh femoral_component();
/// Its flat top is the plane y = 0, and it is its own mirror image.
Mesh tibial_tray();

/// As it flexes, the lateral condyle rolls back further than the medial one.
Rigid tray_from_femur(double flexion_degrees);

}  // namespace rayfit
