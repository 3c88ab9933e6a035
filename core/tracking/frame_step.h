#pragma once

#include "core/registration/engine.h"
#include "core/tracking/track.h"

// How objects are followed from one frame into the next, in a film and in a stream alike.
namespace rayfit {

/// What to do about one object in one step.
struct TrackTask {
  bool is_wanted = false;  ///< otherwise it is only drawn in
  std::optional<Rigid> initial_pose;
  bool is_fresh = false;  ///< it is a key, or comes from the very next frame
  Plan plan;
  TrackPoint before;  ///< as it stands in this frame
};

/// Goes on as from `earlier` to `last`, by `steps` times as much, if both are trusted.
std::optional<Rigid> predicted_pose(const Object& object, const TrackPoint& last, const TrackPoint& earlier,
                                    double steps = 1);

/// By how much that turns the object; none if it does not go on so.
std::optional<double> predicted_turn(const TrackPoint& last, const TrackPoint& earlier, double steps = 1);

/// For the frame after `last`, short of a search everywhere for an object that is lost.
Plan plan_after(const TrackPoint& last, Search search, bool has_initial_pose);

/// The scene's objects take their tasks' initial poses.
Engine::Begun begin_step(Engine& engine, Scene scene, const Settings& settings, std::span<const TrackTask> tasks,
                         const std::stop_token& stop, SharedXrays xrays = nullptr);

/// A doubtful pose is kept only if it goes on from a known one, or if an implant is found but for its twin. Anything
/// else would be invented.
bool is_believable(const ObjectOutcome& found, const TrackTask& task, const Object& object);

}  // namespace rayfit
