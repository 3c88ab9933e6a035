#pragma once

#include <span>

#include "core/geometry/camera.h"
#include "core/image/survey.h"

namespace rayfit {

struct TrajectoryOptions {
  int frames = 1;
  double step_mm = 3;  ///< the most that the centroid moves, and the bone turns, from frame to frame
  double step_degrees = 3;
  int frames_away = 0;  ///< for which, in the middle of the sequence, it is out of every view
};

/// A bone that swings to and fro about its pose in frame 0.
class Trajectory {
 public:
  /// Throws InputError if the sequence is too short for the bone to leave and return at its speed.
  Trajectory(const Rigid& first_pose, const Shape& shape, std::span<const Camera> cameras,
             const TrajectoryOptions& options, Random& random);

  [[nodiscard]] Rigid pose(int frame) const;

 private:
  Rigid first_pose_;
  Vec3 centre_;
  TrajectoryOptions options_;
  Vec6 swing_;                ///< the step at the end of a swing
  Vec3 exit_ = Vec3::Zero();  ///< the direction in which it leaves
  double farthest_mm_ = 0;
};

}  // namespace rayfit
