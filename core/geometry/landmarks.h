#pragma once

#include <span>
#include <vector>

#include "core/geometry/camera.h"

namespace rayfit {

/// A point of the volume, and the pixel at which one view shows it.
struct Landmark {
  Vec3 in_volume;
  int view = 0;
  Vec2 pixel;
};

struct LandmarkPose {
  Rigid world_from_volume = Rigid::Identity();
  double residual_mm = 0;  ///< root mean square distance of the points from their rays
};

/// The pose that puts the points nearest to their rays. Three points in one view allow up to four poses, of which
/// this is one. Throws InputError for fewer than three points, or points on a line.
LandmarkPose pose_from_landmarks(std::span<const Landmark> landmarks, std::span<const Camera> cameras);

/// The rigid motion that takes the points nearest to their places. What they leave free stays as in `near`.
Rigid pose_between(std::span<const Vec3> points, std::span<const Vec3> places, Rigid near);

struct PointCalibration {
  Camera camera;
  double residual_pixels = 0;
};

/// The camera that shows known world points at their pixels, by the direct linear transform.
/// Throws InputError for fewer than six, or points in a plane.
PointCalibration camera_from_points(std::span<const Vec3> points, std::span<const Vec2> pixels, int width, int height);

}  // namespace rayfit
