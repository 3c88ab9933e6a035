#pragma once

#include <bitset>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "core/registration/self_calibration.h"

namespace rayfit {

/// A bit for each `ReasonCode`.
using ReasonSet = std::bitset<Names<ReasonCode>::values.size()>;

/// How one object stands in one frame.
struct TrackPoint {
  Verdict verdict = Verdict::failed;  ///< failed: it is lost
  bool is_tried = false;
  std::optional<Rigid> pose;  ///< where it is or, while it is lost, where it was last seen
  double score = 0;
  double uncertainty_mm = 0;  ///< the largest 95% half-widths; 0 if not known
  double uncertainty_degrees = 0;
  bool is_unread = false;  ///< its frame could not be read, which may pass
  ReasonSet reasons;
  std::vector<double> residuals_mm;  ///< how far each of several views alone would move it

  std::vector<Mat34> projections;  ///< by view, if the cameras were fitted
  std::vector<Vec3> points;        ///< the object's `tracked_points`, in the world; may be empty

  [[nodiscard]] std::optional<Rigid> seen() const { return verdict == Verdict::failed ? std::nullopt : pose; }
  /// Whether it is trusted, or else the user's own with nothing against it: set by hand, or from another program.
  [[nodiscard]] bool stands() const {
    const auto only = [&](ReasonCode code) { return reasons == ReasonSet().set(static_cast<std::size_t>(code)); };
    return verdict == Verdict::trusted || (seen() && (only(ReasonCode::by_hand) || only(ReasonCode::not_registered)));
  }

  void cast_doubt(ReasonCode code) {
    verdict = std::max(verdict, Verdict::doubtful);
    reasons.reset(static_cast<std::size_t>(ReasonCode::checks_passed)).set(static_cast<std::size_t>(code));
  }
};

/// How long the lists of a track's points may be.
struct TrackLayout {
  std::size_t views = 0;
  std::size_t projections = 0;
  std::size_t points = 0;
};

/// Those whose places a pose does not give: a deformable object's points, or else any markers.
inline std::map<std::string, Vec3> tracked_points(const Object& object) {
  if (object.is_deformable) return object.points;
  std::map<std::string, Vec3> points;
  for (const Marker& marker : object.markers.all) points[marker.name] = marker.place;
  return points;
}

inline TrackLayout layout_of(const Scene& scene, const Settings& settings) {
  TrackLayout layout{scene.views.size(), needs_self_calibration(scene, settings) ? scene.views.size() : 0};
  for (const Object& object : scene.objects) layout.points = std::max(layout.points, tracked_points(object).size());
  return layout;
}

inline TrackPoint track_point(const ObjectOutcome& found, std::span<const ViewOutcome> views = {}) {
  const Uncertainty within = found.evidence.uncertainty.value_or(Uncertainty{});
  TrackPoint point{
      found.verdict,       true, found.world_from_volume, found.score, std::max(within.across_mm, within.depth_mm),
      within.worst_degrees};
  for (const Reason& reason : found.reasons) point.reasons.set(static_cast<std::size_t>(reason.code));
  if (found.has(ReasonCode::points_follow) && found.deformation.is_none()) point.cast_doubt(ReasonCode::parts_move);
  if (found.evidence.views.size() > 1 && found.verdict != Verdict::failed) {
    for (const ViewEvidence& view : found.evidence.views) point.residuals_mm.push_back(view.residual_mm);
  }
  for (std::size_t i = 0; found.evidence.with_cameras_held && i < views.size(); ++i)
    point.projections.push_back(views[i].camera.projection());
  for (const auto& [label, placed] : found.points) {
    if (!found.deformation.is_none()) point.points.push_back(placed.world);
  }
  if (const auto& markers = found.evidence.markers;
      markers && are_markers_sure(*markers, found.evidence.max_error_mm)) {
    std::map<std::string, Vec3> by_name;
    for (const MarkerMatch& one : markers->each)
      by_name[one.name] = one.state == MarkerState::found ? one.world : markers->world_from_volume * one.place;
    for (const auto& [name, place] : by_name) point.points.push_back(place);
  }
  return point;
}

using TrackFrame = std::vector<TrackPoint>;

struct FrameRange {
  int first = 0;
  int last = std::numeric_limits<int>::max() - 1;

  [[nodiscard]] bool contains(int frame) const { return frame >= first && frame <= last; }
  [[nodiscard]] int size() const { return last + 1 - first; }
};

/// Poses by frame, wherever they are kept.
struct Track {
  int frames = 0;
  std::function<TrackFrame(int)> frame;
  bool is_stopped = false;  ///< then what is not tried is still to come
};

inline Track track_of(std::vector<TrackFrame> frames, bool is_stopped = false) {
  const auto shared = std::make_shared<const std::vector<TrackFrame>>(std::move(frames));
  return {static_cast<int>(shared->size()), [shared](int index) { return (*shared)[index]; }, is_stopped};
}

/// Where a track's steps go. Each holds one frame as it then stood.
class TrackSink {
 public:
  TrackSink() = default;
  TrackSink(const TrackSink&) = delete;
  TrackSink& operator=(const TrackSink&) = delete;
  virtual ~TrackSink() = default;

  [[nodiscard]] virtual int size() const = 0;
  [[nodiscard]] virtual TrackFrame read(int step) const = 0;
  virtual void append(const TrackFrame& frame) = 0;
};

class TrackInMemory final : public TrackSink {
 public:
  [[nodiscard]] int size() const override { return static_cast<int>(steps_.size()); }
  [[nodiscard]] TrackFrame read(int step) const override { return steps_[step]; }
  void append(const TrackFrame& frame) override { steps_.push_back(frame); }

 private:
  std::vector<TrackFrame> steps_;
};

}  // namespace rayfit
