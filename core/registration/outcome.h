#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/geometry/camera.h"
#include "core/image/intensity.h"
#include "core/objective/run.h"
#include "core/scene/scene.h"
#include "core/screws/screw_outcome.h"
#include "core/state/state.h"
#include "core/verdict/verdict.h"

namespace rayfit {

/// The deviation of what failed, or could not be measured.
inline constexpr double kUnknownMm = 1000;

/// Where one of an object's points has come to lie.
struct PlacedPoint {
  Vec3 world;
  std::vector<Vec2> pixels;  ///< in each view as it is stored
  double radius_mm = 0;      ///< holds its true place 95% of the time; across the beams if depth is weak
  Verdict verdict = Verdict::failed;
};

/// The covariances of an object's `probes_of`, along the volume's axes.
struct PlaceErrors {
  std::vector<Mat3> of_object;
  std::vector<std::vector<Mat3>> of_rays;  ///< by view, if cameras were fitted: of each ray against the object
  std::vector<Mat3> of_places;             ///< by `Evidence::places`: of the bone there against the whole
  Mat3 of_cameras = Mat3::Zero();          ///< at every probe: what exact cameras may be off by, unseen
  std::vector<Vec3> bone;                  ///< some points of the bone in view
  double of_parts_mm = 0;                  ///< 95% bound on their mean distance from where the whole has them
};

/// The verdict is given last, by `Engine`.
struct ObjectOutcome : Judgement {
  std::string name;
  Rigid world_from_volume = Rigid::Identity();
  /// Under the chosen metric, or for a deformation the default: the mean over the views, 1 at best but for mutual
  /// information.
  double score = 0;
  Evidence evidence;
  Vec3 level_place = Vec3::Zero();        ///< the point in the world for which the levels were sized
  Rigid level_focus = Rigid::Identity();  ///< the pose around which the finest was cut out
  Deformation deformation;
  std::optional<State> deformed_state;  ///< that gave it
  PlaceErrors errors;
  std::map<std::string, PlacedPoint> points;
  /// For each view, Q such that `(x, 1)' Q (x, 1)` is the variance, in any one direction across it, of the ray at x.
  std::vector<Mat4> ray_variances;
  std::vector<ScrewOutcome> screws;  ///< as the object lists them; none unless it was registered

  /// For what comes to light after a run, such as an input that has changed. The verdict stays that of the evidence.
  void cast_doubt(const Reason& doubt) {
    evidence.doubts.push_back(doubt);
    static_cast<Judgement&>(*this) = with_doubt(*this, doubt);
    for (auto& [label, point] : points) point.verdict = std::max(point.verdict, Verdict::doubtful);
    for (Judgement& screw : screws) screw = with_doubt(screw, doubt);
  }
  /// Where the bone's edges lie, which markers that give the pose may have left.
  [[nodiscard]] const Rigid& pose_of_bone() const {
    return evidence.markers && evidence.markers->give_pose && evidence.markers->bone
               ? evidence.markers->bone->world_from_volume
               : world_from_volume;
  }
  /// `kUnknownMm` if none was measured.
  [[nodiscard]] double error_bound_mm() const {
    return evidence.bound && std::isfinite(evidence.bound->mm) ? evidence.bound->mm : kUnknownMm;
  }
  /// What that bound and the points' radii cover.
  [[nodiscard]] const char* error_bound_covers() const { return evidence.depth_is_weak ? "across-beams" : "all-axes"; }
  /// From the evidence, to the object and each of its points.
  void give_verdict();
  /// For a file or a track that holds only the pose, which is wrong at points that have left it.
  [[nodiscard]] ObjectOutcome as_pose_alone() const;
  [[nodiscard]] bool shows_non_rigid_residual() const {
    return has(ReasonCode::parts_move) || has(ReasonCode::parts_move_elsewhere);
  }
};

/// A view as the registration ended up using it.
struct ViewOutcome {
  Camera camera;
  Intensity intensity;
  CameraKind camera_kind = CameraKind::exact;
  std::shared_ptr<const Distortion> distortion;  ///< given or fitted; the camera is of the corrected image
  std::optional<SlotGeometry> slot;              ///< with what it fitted
};

/// The view as it stands.
inline ViewOutcome outcome_of(const View& view) {
  return {view.camera, view.intensity, view.camera_kind, view.distortion, view.slot};
}
/// The view with the outcome's camera and polarity, and with a fitted distortion undone.
View as_used(View view, const ViewOutcome& used);

struct Outcome {
  std::vector<ObjectOutcome> objects;
  std::vector<ViewOutcome> views;
  std::vector<CameraEvidence> cameras;  ///< by view, if any was fitted
  std::vector<std::string> notes;
  std::map<std::string, StageCost> stages;
  std::vector<Step> history;
  double seconds = 0;
  bool cancelled = false;

  [[nodiscard]] bool all_trusted() const {
    return std::ranges::all_of(objects, [](const ObjectOutcome& o) {
      return o.verdict == Verdict::trusted &&
             std::ranges::count(o.screws, Verdict::trusted, &ScrewOutcome::verdict) == std::ssize(o.screws);
    });
  }
  /// Unknown cameras make a world of their own, in which a pose has no interval and no error.
  [[nodiscard]] bool is_in_given_world() const {
    return std::ranges::count(views, CameraKind::unknown, &ViewOutcome::camera_kind) < std::ssize(views);
  }
};

}  // namespace rayfit
