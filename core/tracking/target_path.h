#pragma once

#include <vector>

#include "core/geometry/mixture.h"

// Where a target is, from images that each see it only across their beam. It drifts slowly, and now and then it jumps.
namespace rayfit {

struct TargetDetection {
  double seconds = 0;
  Vec3 shift = Vec3::Zero();      ///< any point of its ray will do
  Mat3 precision = Mat3::Zero();  ///< 0 along that ray
  Vec6 couch = Vec6::Zero();      ///< its read-outs, as far as they are known
};

struct TargetShift {
  Vec3 mm = Vec3::Zero();
  Vec3 half_widths = Vec3::Zero();  ///< of 95% intervals
};

/// A Kalman filter for each time at which the last jump may have been.
class TargetFilter {
 public:
  /// Before any detection, the target is within about `deviation_mm` of its planned place.
  explicit TargetFilter(double deviation_mm = 5);

  /// What is known at its time, before it is seen. Once the couch has moved, that is little.
  const std::vector<Component>& advance(const TargetDetection& next);
  const std::vector<Component>& see(const TargetDetection& detection);
  TargetShift add(const TargetDetection& detection);

 private:
  std::vector<Component> mixture_;  ///< the latest jump last
  std::optional<double> seconds_;
  Vec6 couch_ = Vec6::Zero();
};

/// For each detection, from those before it and those after it.
std::vector<TargetShift> smoothed_shifts(std::span<const TargetDetection> detections);

}  // namespace rayfit
