#pragma once

#include <future>

#include "core/base/stopwatch.h"
#include "core/tracking/frame_step.h"

namespace rayfit {

/// A tracker that is handed its frames one by one. Earlier frames tell it only where to look, so each outcome has the
/// verdict of its own frame.
///
/// A search everywhere may take seconds. It runs on another thread, and if newer frames come meanwhile they are
/// answered without it. What it finds is then where the next frame looks.
class Follower {
 public:
  struct Pace {
    std::stop_token stop;
    /// Whether a newer frame is waiting. Without it every search is awaited, and the outcomes follow from the frames
    /// alone.
    std::function<bool()> is_overtaken;
  };

  Follower(Engine& engine, const Settings& settings) : engine_(engine), settings_(settings) {}
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  ~Follower() { search_stop_.request_stop(); }

  /// Every scene has the same objects, whose initial poses serve until they are found. `seconds` grow.
  /// A blank frame, and one that repeats the last, is not registered and not trusted.
  Outcome follow(double seconds, Scene scene, const Pace& pace = {});

  /// Where the first object was last seen.
  [[nodiscard]] std::optional<Rigid> last_pose() const {
    return last_.points.empty() ? std::nullopt : last_.points[0].pose;
  }

 private:
  struct Past {
    double seconds = -HUGE_VAL;
    TrackFrame points;
  };

  [[nodiscard]] bool is_search_due(double seconds, const Pace& pace) const;
  [[nodiscard]] Outcome register_frame(double seconds, const Scene& scene, const Pace& pace);
  [[nodiscard]] std::vector<TrackTask> tasks_at(double seconds, const Scene& scene) const;
  /// Looks near where the objects are expected. None if nothing is known of that yet.
  [[nodiscard]] std::optional<Outcome> look_nearby(double seconds, Scene scene, const Pace& pace) const;
  [[nodiscard]] bool needs_search(double seconds, const Scene& scene, const Outcome& outcome) const;
  void begin_search(double seconds, Scene scene);
  /// Returns whether it has ended.
  [[nodiscard]] bool await_search(const Pace& pace) const;
  /// Has the next look begin at what an ended search has found of the objects that are not trusted.
  void learn_from_search(const Scene& scene);
  void remember(double seconds, const Scene& scene, const Outcome& outcome, bool is_of_search);
  void remember_cameras(const Scene& scene, const Outcome& outcome, bool is_of_search);
  [[nodiscard]] Outcome passed_over(const Scene& scene, const Reason& why) const;

  Engine& engine_;
  Settings settings_;
  Past last_;
  Past earlier_;
  std::vector<std::shared_ptr<const Image>> last_images_;
  bool was_partly_repeated_ = false;
  /// These three are of those images. They are owed an answer until they have had a search of their own, if they need
  /// one.
  bool owes_answer_ = false;
  bool was_sought_ = false;
  std::vector<bool> was_trusted_;  ///< by object
  /// By view, for unknown cameras: as a search found each, and as it stood last.
  std::vector<Camera> found_cameras_;
  std::vector<Camera> last_cameras_;
  bool headers_are_nominal_ = false;
  double last_search_seconds_ = -HUGE_VAL;
  Stopwatch since_search_;
  std::stop_source search_stop_;
  std::future<Outcome> search_;  ///< last, so that it ends before what it uses
};

}  // namespace rayfit
