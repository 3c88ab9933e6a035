#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/evidence/marker_evidence.h"
#include "core/evidence/merit.h"
#include "core/evidence/reasons.h"
#include "core/geometry/deformation.h"
#include "core/geometry/rigid.h"

namespace rayfit {

/// Limits in mm are for human anatomy. They shrink for a small animal's, or for lengths that are not in mm at all.
inline double scaled_mm(double limit_mm, double pixel_mm) {
  constexpr double kFinestUsualPixelMm = 0.25;
  return pixel_mm > 0 ? limit_mm * std::min(1.0, pixel_mm / kFinestUsualPixelMm) : limit_mm;
}

/// Why the solver stopped.
enum class Stop { converged, out_of_steps, failed };
template <>
struct Names<Stop> {
  static constexpr std::array values{"converged", "out-of-steps", "failed"};
};

/// Another pose that fits nearly as well, or better.
struct Rival {
  Rigid world_from_volume = Rigid::Identity();
  double relative_score = 0;  ///< its score over the result's
  double distance_mm = 0;
  double degrees = 0;
  bool is_twin = false;       ///< it is tilted the other way, which one view of a symmetric implant cannot tell
  bool is_ruled_out = false;  ///< by a prior, so that it casts no doubt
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

  static constexpr double kDeviations = 2;  ///< in a half-width: 95%, by Student's t for a few dozen blocks
  [[nodiscard]] Mat6 covariance() const { return steps / (kDeviations * kDeviations); }
};

struct ViewEvidence {
  std::string name;
  double match = 0;          ///< the share of the DRR's edges that the X-ray bears out
  double significance = 0;   ///< the score in standard deviations of chance
  double coverage = 0;       ///< patches with edges in both images
  double residual_mm = 0;    ///< how far this view alone would move the object across its beam
  double residual_gain = 0;  ///< and by what share its score would rise
};

/// How well the bone around one place fits.
struct PartMatch {
  Vec3 place;
  double relative_match = 0;         ///< over the whole body's, in the view where that is highest
  double expected_significance = 0;  ///< if it fitted as the whole body does
};

/// What the finest level says of the bone that a non-rigid residual would move most.
struct FineLook {
  double significance = 0;  ///< of that bone where it is
  double gain = 0;          ///< the share by which its score would rise
};

/// How parts of a body would move from a rigid pose, if they could.
struct NonRigidResidual {
  double gain = 0;  ///< the share by which the score would rise

  double mean_mm = 0;                   ///< over the bone in view
  double most_mm = 0;                   ///< over the tenth of it that moves most
  Vec3 place = Vec3::Zero();            ///< the middle of the part that moves most, in the volume
  Vec3 move = Vec3::Zero();             ///< how it moves, along the volume's axes
  std::optional<double> at_targets_mm;  ///< the most at any place that the user cares about
  std::optional<Vec3> unmatched;  ///< a part that no view shows where the pose has it, as it has moved out of reach
  bool is_unmatched_at_targets = false;
  Deformation deformation;
  std::vector<PartMatch> parts;
  std::optional<FineLook> fine;  ///< only if parts would move
};

/// The bone around one place, matched by itself with the rest drawn around it.
struct LocalMatch {
  std::string label;          ///< of the point; empty for a treatment's target
  Vec3 place = Vec3::Zero();  ///< in the volume
  Vec3 move = Vec3::Zero();   ///< from where the whole has it, along the volume's axes
  double absence = 0;         ///< the probability that the bone is nowhere within reach
  double radius_mm = 0;       ///< holds the true place 95% of the time, with every error in it
};

/// The end of a metal mesh whose edge the images show most clearly elsewhere along its axis.
struct MeshEnd {
  Vec3 place = Vec3::Zero();  ///< in the volume
  double longer_mm = 0;       ///< by which the metal in the images goes on beyond it; negative if that ends before
  // What the end's own edge adds to the match of the outline around it.
  double edge_here = 0;
  double edge_there = 0;
};

/// What the mean error stays under 95% of the time, at the named points or else over the bone in view.
struct ErrorBound {
  double mm = 0;
  // What it would be with one source of error alone.
  double of_noise_mm = 0;
  double of_parts_mm = 0;
  double of_cameras_mm = 0;
};

/// What it took to fit one view's camera.
struct CameraEvidence {
  std::string name;
  bool is_unknown = false;
  bool is_nominal = false;   ///< with neither, only its distortion was fitted
  bool stands_alone = true;  ///< no other view can settle left and right for it
  double significance = 0;
  double rival_ratio = 0;      ///< with the camera fitted to the rival too
  double mirror_ratio = 0;     ///< the same for the mirror image
  double mirror_apart_mm = 0;  ///< between their projections
  double deviations = 0;       ///< by which a nominal camera is off, in the worst of its errors
};

/// What had a say in the pose of an implant in one view, besides the image.
struct PriorEvidence {
  bool has_joint = false;      ///< the knee's other component is settled, and the pose suits it
  bool has_motion = false;     ///< the pose goes on from two trusted frames
  bool has_hand = false;       ///< the frame before or the other component has told it from its mirror image
  bool is_depth_tied = false;  ///< to the other component's
};

/// How far a pose lies from that of a treatment plan.
struct PlanOffset {
  double mm = 0;
  double degrees = 0;
  double weak_depth_mm = 0;  ///< along the beam of a single view; `mm` leaves it out
};

/// All that a verdict rests on. With no `views`, nothing was measured.
struct Evidence {
  double match = 0;
  double significance = 0;
  double pixel_mm = 0;  ///< at the object, on the level where these were measured
  std::vector<ViewEvidence> views;
  bool is_constrained = false;  ///< by the match of the whole CT that it is a piece of
  bool has_parallax = true;     ///< between some two of the views
  bool is_metal = false;        ///< then its projection is a silhouette, with edges only along its outline

  // The rest is measured only if the match is plausible.
  double fine_significance = 0;  ///< on the finest level, if the default metric refined the pose
  std::vector<Rival> rivals;
  double rival_ratio = 0;   ///< the best distinct rival's score over the result's
  double mirror_ratio = 0;  ///< the same for the volume's mirror image
  /// In standard deviations, by which the pose beats the mirror image on the finest level; see `needs_mirror_lead`.
  std::optional<double> mirror_lead;
  /// If a single view's side was fitted, the mirror image stands for the other side: how far that would move the bone
  /// across the beam.
  std::optional<double> other_side_mm;
  bool is_symmetric = false;  ///< the implant is its own mirror image
  PriorEvidence priors;
  bool is_round = false;  ///< and a solid of revolution, whose rotation about its axis is not fitted
  double opacity = 0;     ///< of metal, for each mm, as fitted on the finest level
  std::optional<Uncertainty> uncertainty;
  std::optional<Rival> with_axes_free;  ///< a distinct pose that fits better once locked axes are let go
  std::optional<NonRigidResidual> non_rigid;
  bool shows_too_little = false;         ///< of the bone, to tell whether it has deformed
  std::vector<LocalMatch> places;        ///< the points in the order of their labels, and then a treatment's target
  std::optional<LocalMatch> worst_part;  ///< sought only with no such places
  std::optional<MeshEnd> mesh_end;
  Vec3 target_shift = Vec3::Zero();  ///< by which the pose has followed the target, along the volume's axes
  double epipolar_mm = 0;            ///< by which the views' rays through the same bone miss each other
  std::optional<ErrorBound> bound;
  double max_error_mm = 0;  ///< that the user accepts
  /// Of a body that may deform, whose match is the deformed one's: the merit of its rigid fit, and its points' median
  /// radius.
  std::optional<double> rigid_value;
  double deformation_radius_mm = 0;
  bool depth_is_weak = false;  ///< only one view fixes the pose
  Stop stop = Stop::converged;
  bool is_on_bound = false;

  // If cameras were fitted.
  bool camera_is_on_bound = false;
  std::vector<CameraEvidence> cameras;  ///< by view; none if they were only refined within bounds
  std::optional<Uncertainty> with_cameras_held;

  std::optional<PlanOffset> from_plan;
  bool is_unchecked_pose = false;  ///< nothing was measured, but the pose may well be right
  std::vector<Reason> doubts;      ///< that are no measure, such as inputs in conflict or a run that was stopped
  std::vector<Reason> diagnosis;   ///< likely causes of a poor match
  std::vector<Reason> advice;      ///< what else to try
  std::optional<MarkerEvidence> markers;

  /// Whether the pose is the markers', so that nothing was measured of the bone's edges.
  [[nodiscard]] bool rests_on_markers() const { return markers && markers->give_pose; }

  /// Whether the pose is right, whether or not its mirror image fits as well.
  [[nodiscard]] bool is_beyond_mirror() const {
    return is_symmetric || priors.has_hand || other_side_mm.value_or(HUGE_VAL) <= max_error_mm / 2;
  }

  /// The merit of the rigid pose on that level.
  [[nodiscard]] double value() const {
    if (rigid_value) return *rigid_value;
    double sum = 0;
    double coverage = 0;
    for (const ViewEvidence& view : views) {
      sum += view.match * view.coverage;
      coverage += view.coverage;
    }
    return merit_of(sum, coverage, has_parallax);
  }
};

}  // namespace rayfit
