#include "core/tracking/frame_step.h"

namespace rayfit {

std::optional<Rigid> predicted_pose(const Object& object, const TrackPoint& last, const TrackPoint& earlier,
                                    double steps) {
  if (!last.pose) return object.initial_pose;
  if (last.verdict != Verdict::trusted || earlier.verdict != Verdict::trusted) return last.pose;
  const Vec3 centre = object.volume->centre();
  Rigid next = motion_about(*last.pose * centre, Vec6(steps * step_between(earlier.pose.value(), *last.pose, centre))) *
               *last.pose;
  next.linear() = nearest_rotation(next.linear());  // or rounding would grow from frame to frame
  return next;
}

std::optional<double> predicted_turn(const TrackPoint& last, const TrackPoint& earlier, double steps) {
  if (last.verdict != Verdict::trusted || earlier.verdict != Verdict::trusted) return std::nullopt;
  return steps * degrees_between(earlier.pose.value(), last.pose.value());
}

Plan plan_after(const TrackPoint& last, Search search, bool has_initial_pose) {
  if (!last.is_tried || search == Search::local) return plan_for(search, has_initial_pose);
  if (!has_initial_pose) return {};
  if (search == Search::global) return plan_for(search, has_initial_pose);
  return {.opening = last.verdict == Verdict::trusted ? Plan::Opening::follow : Plan::Opening::none,
          .stages = {kNearSearch, kWideSearch},
          .is_hidden_at_first = !last.seen(),
          .is_continued = last.seen().has_value()};
}

Engine::Begun begin_step(Engine& engine, Scene scene, const Settings& settings, std::span<const TrackTask> tasks,
                         const std::stop_token& stop, SharedXrays xrays) {
  std::vector<Plan> plans;
  for (const TrackTask& task : tasks) {
    scene.objects[plans.size()].initial_pose = task.initial_pose;
    plans.push_back(task.plan);
    plans.back().is_vouched_for = !task.is_wanted && task.before.verdict == Verdict::trusted;
  }
  return engine.begin(scene, settings, std::move(plans), {.stop = stop, .diagnose = false}, std::move(xrays));
}

bool is_believable(const ObjectOutcome& found, const TrackTask& task, const Object& object) {
  constexpr double kJumpMm = 12;
  constexpr double kJumpDegrees = 20;
  if (found.verdict != Verdict::doubtful) return found.verdict == Verdict::trusted;
  if (!task.initial_pose) return is_sound_but_for_twin(found.evidence);
  return task.is_fresh && degrees_between(*task.initial_pose, found.world_from_volume) < kJumpDegrees &&
         step_between(*task.initial_pose, found.world_from_volume, object.volume->centre()).head<3>().norm() < kJumpMm;
}

}  // namespace rayfit
