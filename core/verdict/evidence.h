#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/geometry/rigid.h"

namespace rayfit {

/// Another pose that fits nearly as well, or better.
struct Rival {
  Rigid world_from_volume = Rigid::Identity();
  double relative_score = 0;  ///< its score over the result's
  double distance_mm = 0;
  double degrees = 0;
};

/// Half-widths of 95% intervals along and about the world's axes.
struct Uncertainty {
  Vec3 centre = Vec3::Zero();  ///< the point, in the world, whose shift is meant and about which the turns are
  Vec3 shift_mm = Vec3::Zero();
  Vec3 rotation_degrees = Vec3::Zero();
  /// Along the first view's beam, and the worst direction across it.
  double depth_mm = 0;
  double across_mm = 0;
  double worst_degrees = 0;  ///< about the least certain axis
  Mat6 steps =
      Mat6::Zero();  ///< the covariance of a step about `centre`, scaled so that its deviations are half-widths
};

struct ViewEvidence {
  std::string name;
  double match = 0;         ///< the share of the DRR's edges that the X-ray bears out
  double significance = 0;  ///< the score in standard deviations of chance
  double coverage = 0;      ///< patches with edges in both pictures
  double pull_mm = 0;       ///< how far this view alone would move the object across its beam
  double pull_gain = 0;     ///< and by what share its score would rise
};

/// All that a verdict rests on.
struct Evidence {
  double match = 0;
  double significance = 0;
  double pixel_mm = 0;  ///< at the object, on the level where these were measured
  std::vector<ViewEvidence> views;
  bool has_parallax = true;  ///< between some two of the views

  // The rest is measured only if the match is plausible.
  std::vector<Rival> rivals;
  double rival_ratio = 0;   ///< the best distinct rival's score over the result's
  double mirror_ratio = 0;  ///< the same for the volume's mirror image
  /// In standard deviations, by which the pose beats the mirror image on the finest level; see `needs_mirror_lead`.
  std::optional<double> mirror_lead;
  std::optional<Uncertainty> uncertainty;
  std::optional<Rival> with_axes_free;  ///< a distinct pose that fits better once locked axes are let go
  bool depth_is_weak = false;           ///< only one view fixes the pose
  bool has_converged = true;
  bool is_on_bound = false;
  bool camera_is_on_bound = false;

  /// The score on that level.
  [[nodiscard]] double value() const {
    double sum = 0;
    for (const ViewEvidence& view : views) sum += view.match * view.coverage;
    return sum;
  }
};

}  // namespace rayfit
