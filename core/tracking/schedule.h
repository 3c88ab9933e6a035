#pragma once

#include <map>
#include <set>
#include <span>

#include "core/tracking/frame_step.h"

// What a track does in each step, and what it makes of the outcome. Nothing here registers anything.
namespace rayfit {

struct TrackedObject {
  Object object;
  std::map<int, Rigid> key_frames;
};

/// One way from one frame, in place of the two passes.
struct Pass {
  int from = 0;
  bool forward = true;
};

/// What a run is to track, and what it takes over from an earlier one.
struct Scope {
  FrameRange range;
  std::set<std::size_t> objects;  ///< none means all
  std::optional<Pass> only;
  std::vector<TrackFrame> earlier;  ///< by frame, or empty. Outside the scope these stay as they are
  /// By object, the frames that had another key or other settings then. Within the scope, the earlier poses stay as far
  /// as those do not affect them.
  std::vector<std::set<int>> outdated;
  /// Each fit of the cameras makes a slightly different world, so a frame's objects are then redone only all together.
  bool fits_cameras = false;

  [[nodiscard]] bool contains(std::size_t object, int frame) const {
    return range.contains(frame) && (objects.empty() || objects.contains(object));
  }
  [[nodiscard]] bool is_whole(int frames) const { return objects.empty() && range.size() >= frames; }
  /// Whether the earlier run has a pose that may still stand.
  [[nodiscard]] bool has_current(std::size_t object, int frame) const {
    return !earlier.empty() && earlier[frame][object].is_tried && !earlier[frame][object].is_unread &&
           !outdated[object].contains(frame);
  }
};

struct TrackStep {
  int frame = 0;
  std::vector<TrackTask> tasks;

  [[nodiscard]] bool has_work() const;
};

/// The forward pass runs from the first key frame, or frame 0, to the end. The backward pass then runs from the end to
/// frame 0, and registers only what is not yet trusted but has a better neighbour behind it. Each step depends on
/// nothing but those before it, so a track that is resumed ends as one that never stopped.
class Schedule {
 public:
  /// Throws InputError for key frames and settings that cannot be tracked with.
  Schedule(std::vector<TrackedObject> objects, int frames, const Settings& settings, Scope scope = {});

  [[nodiscard]] const std::vector<TrackedObject>& objects() const { return objects_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Scope& scope() const { return scope_; }
  [[nodiscard]] int frames() const { return frames_; }
  [[nodiscard]] int steps() const { return forward_steps_ + backward_steps_; }
  [[nodiscard]] int frame_of(int step) const;
  /// Whether the step is the first to come to a frame that is sure to be read.
  [[nodiscard]] bool is_sure_to_read(int step) const;

  /// What the steps so far know of a frame.
  [[nodiscard]] TrackFrame frame(const TrackSink& done, int index) const;
  /// The same for all frames. It reads from this schedule and from `done`.
  [[nodiscard]] Track track(const TrackSink& done) const;
  [[nodiscard]] TrackStep next_step(const TrackSink& done) const;

  /// The frame after a step. `found` has an outcome for each object, or none if nothing was registered.
  [[nodiscard]] TrackFrame settle(const TrackStep& step, std::span<const ObjectOutcome> found,
                                  std::span<const ViewOutcome> views = {}) const;
  /// What `settle` will most likely give: that followed objects are trusted at `poses`, and lost ones stay lost.
  /// None if the step may end any way.
  [[nodiscard]] std::optional<TrackFrame> foresee(const TrackStep& step,
                                                  std::span<const std::optional<Rigid>> poses) const;

 private:
  [[nodiscard]] int first_key_frame() const;
  [[nodiscard]] TrackPoint earlier_point(std::size_t object, int frame) const;
  /// Whether the earlier run's pose stands, after `last` in the frame `back` from this one.
  [[nodiscard]] bool keeps(std::size_t object, int frame, const TrackPoint& last, int back) const;

  std::vector<TrackedObject> objects_;
  Settings settings_;
  Scope scope_;
  int frames_;
  int first_frame_;
  int forward_steps_;
  int backward_steps_;  ///< they end at frame 0
};

/// Whether later steps come out alike after either frame.
bool lead_to_the_same(const TrackFrame& a, const TrackFrame& b);

}  // namespace rayfit
