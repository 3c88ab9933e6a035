#pragma once

#include "core/markers/marker_view.h"

// Which spot is which marker's.
namespace rayfit {

/// What is believed of the markers' pose before any spot is looked at.
struct PoseBelief {
  Rigid world_from_volume = Rigid::Identity();
  Vec3 pivot = Vec3::Zero();       ///< in the volume
  Mat6 covariance = Mat6::Zero();  ///< of a step about that; it is 0 along locked axes
};

struct MarkerDetection {
  int marker = 0;
  int view = 0;
  int spot = 0;
  double error_mm = 0;  ///< more than the spot's own if something else seems to lie behind it
};

/// One way of giving spots to markers.
struct Assignment {
  double log_odds = 0;  ///< against there being no marker in the images
  Rigid world_from_volume = Rigid::Identity();
  std::vector<MarkerDetection> detections;
  std::vector<double> strays_mm;  ///< by marker: how far it may lie from its place among the others, on each axis
};

/// That of a marker that has migrated.
inline constexpr double kMigratedMm = 5;

/// The likeliest assignments, best first; there is always one. Rotations are taken as small about `near`.
std::vector<Assignment> assign_spots(const Markers& markers, std::span<const MarkerView> views,
                                     const PoseBelief& belief, const Rigid& near);

/// Two directions across a line.
Eigen::Matrix<double, 2, 3> axes_across(const SightLine& line, const Camera& camera);

}  // namespace rayfit
