#include "core/tracking/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/base/error.h"

namespace rayfit {
namespace {

Plan plan_in_film(const TrackPoint& last, int frame, Search search, bool has_initial_pose) {
  // A search everywhere is slow. The backward pass makes up for the frames that it skips.
  constexpr int kFramesPerGlobalSearch = 16;
  const bool seeks_everywhere = last.is_tried && !last.seen() && frame % kFramesPerGlobalSearch == 0 &&
                                search != Search::wide && search != Search::local;
  return seeks_everywhere ? Plan{.stages = {kGlobalSearch}, .is_hidden_at_first = true}
                          : plan_after(last, search, has_initial_pose);
}

}  // namespace

bool TrackStep::has_work() const { return std::ranges::any_of(tasks, &TrackTask::is_wanted); }

Schedule::Schedule(std::vector<TrackedObject> objects, int frames, const Settings& settings, Scope scope)
    : objects_(std::move(objects)),
      settings_(settings),
      scope_(std::move(scope)),
      frames_(frames),
      first_frame_(scope_.only ? scope_.only->from : first_key_frame()),
      forward_steps_(scope_.only && !scope_.only->forward ? 1 : frames_ - first_frame_),
      backward_steps_(scope_.only && scope_.only->forward ? 0 : first_frame_ + forward_steps_) {}

int Schedule::first_key_frame() const {
  int first = frames_;
  for (const auto& [object, keys] : objects_) {
    if (!keys.empty() && keys.rbegin()->first >= frames_)
      throw InputError(
          fmt::format("there is no key frame {}: the {} frames count from 0", keys.rbegin()->first, frames_));
    if (keys.empty() && !object.initial_pose && settings_.needs_start()) {
      throw InputError(fmt::format("object '{}' has neither an initial pose nor a key frame, which these settings need",
                                   object.name));
    }
    first = std::min(first, keys.empty() ? 0 : keys.begin()->first);
  }
  return first;
}

int Schedule::frame_of(int step) const { return step < forward_steps_ ? first_frame_ + step : steps() - 1 - step; }

TrackFrame Schedule::frame(const TrackSink& done, int index) const {
  if (index >= 0 && index < frames_) {
    for (const int step : {steps() - 1 - index, index - first_frame_}) {
      if (step >= 0 && step < done.size() && frame_of(step) == index) return done.read(step);
    }
  }
  return TrackFrame(objects_.size());
}

Track Schedule::track(const TrackSink& done) const {
  return {frames_, [this, &done](int index) { return frame(done, index); }, done.size() < steps()};
}

TrackPoint Schedule::earlier_point(std::size_t object, int frame) const {
  return frame >= 0 && frame < std::ssize(scope_.earlier) ? scope_.earlier[frame][object] : TrackPoint{};
}

bool Schedule::is_sure_to_read(int step) const {
  const int frame = frame_of(step);
  if (step >= forward_steps_ && frame >= first_frame_) return false;
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    if (scope_.contains(i, frame) && !scope_.has_current(i, frame)) return true;
  }
  return false;
}

bool Schedule::keeps(std::size_t object, int frame, const TrackPoint& last, int back) const {
  constexpr double kAlikeMm = 1;
  constexpr double kAlikeDegrees = 1;

  const TrackPoint kept = earlier_point(object, frame);
  if (!scope_.has_current(object, frame)) return false;
  if (!last.seen() || kept.verdict < last.verdict) return true;
  const TrackPoint before = earlier_point(object, frame + back);
  const Vec3 centre = objects_[object].object.volume->centre();
  return before.verdict == last.verdict && degrees_between(*before.pose, *last.pose) < kAlikeDegrees &&
         (*before.pose * centre - *last.pose * centre).norm() < kAlikeMm;
}

TrackStep Schedule::next_step(const TrackSink& done) const {
  const bool forward = done.size() < forward_steps_;
  const int back = forward ? -1 : 1;
  TrackStep step{frame_of(done.size())};
  const TrackFrame now = frame(done, step.frame);
  const TrackFrame last = frame(done, step.frame + back);
  const TrackFrame earlier = frame(done, step.frame + 2 * back);
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    const auto& [object, keys] = objects_[i];
    if (!scope_.contains(i, step.frame) || (!now[i].is_tried && keeps(i, step.frame, last[i], back))) {
      const TrackPoint kept = earlier_point(i, step.frame);
      step.tasks.push_back({.initial_pose = kept.seen(), .before = kept});
      continue;
    }
    std::optional<Rigid> initial_pose = predicted_pose(object, last[i], earlier[i]);
    if (keys.contains(step.frame)) initial_pose = keys.at(step.frame);
    const bool is_wanted =
        forward ? keys.empty() || keys.begin()->first <= step.frame
                : (!now[i].is_tried && (initial_pose || !settings_.needs_start())) || last[i].verdict < now[i].verdict;
    step.tasks.push_back(
        {is_wanted, is_wanted ? initial_pose : now[i].seen(),
         last[i].seen() || keys.contains(step.frame) || step.frame == scope_.range.first,
         is_wanted ? plan_in_film(last[i], step.frame, settings_.search, initial_pose.has_value()) : Plan{}, now[i]});
    if (is_wanted && !keys.contains(step.frame))
      step.tasks.back().plan.step_degrees = predicted_turn(last[i], earlier[i]);
  }
  for (TrackTask& task : step.tasks) {
    if (scope_.fits_cameras && step.has_work() && !task.is_wanted && task.before.seen())
      task = {true, task.before.seen(), true, following(), task.before};
  }
  return step;
}

TrackFrame Schedule::settle(const TrackStep& step, std::span<const ObjectOutcome> found,
                            std::span<const ViewOutcome> views) const {
  TrackFrame frame;
  TrackFrame before;
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    const TrackTask& task = step.tasks[i];
    before.emplace_back(task.before).is_tried |= task.is_wanted;
    TrackPoint& point = frame.emplace_back(before.back());
    if (!task.is_wanted) continue;
    if (scope_.fits_cameras) point = {.is_tried = true};
    if (!found.empty() && (!point.seen() || found[i].verdict < point.verdict) &&
        is_believable(found[i], task, objects_[i].object))
      point = track_point(found[i], views);
    if (point.seen()) continue;
    point.pose = task.initial_pose;
    if (found.empty()) continue;
    point.reasons = track_point(found[i]).reasons;
    point.reasons.set(static_cast<std::size_t>(ReasonCode::left_the_track), found[i].verdict != Verdict::failed);
  }
  const auto doubt_in = [](const TrackFrame& points) {
    return std::accumulate(points.begin(), points.end(), 0,
                           [](int sum, const TrackPoint& one) { return sum + static_cast<int>(one.verdict); });
  };
  const bool had_any = std::ranges::any_of(before, [](const TrackPoint& one) { return one.seen().has_value(); });
  return scope_.fits_cameras && had_any && doubt_in(frame) >= doubt_in(before) ? before : frame;
}

std::optional<TrackFrame> Schedule::foresee(const TrackStep& step, std::span<const std::optional<Rigid>> poses) const {
  // A deformation is fitted later, and moves the pose.
  if (poses.empty() || std::ranges::any_of(objects_, [](const TrackedObject& one) { return one.object.is_deformable; }))
    return std::nullopt;
  std::vector<ObjectOutcome> likely(objects_.size());
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    const Plan& plan = step.tasks[i].plan;
    if (plan.opening == Plan::Opening::follow && poses[i]) {
      likely[i].verdict = Verdict::trusted;
      likely[i].world_from_volume = *poses[i];
    } else if (!plan.is_empty() && !plan.is_hidden_at_first) {
      return std::nullopt;
    }
  }
  return settle(step, likely);
}

bool lead_to_the_same(const TrackFrame& a, const TrackFrame& b) {
  return std::ranges::equal(a, b, [](const TrackPoint& first, const TrackPoint& second) {
    return first.verdict == second.verdict && first.is_tried == second.is_tried &&
           first.pose.has_value() == second.pose.has_value() &&
           (!first.pose || first.pose->matrix() == second.pose->matrix());
  });
}

}  // namespace rayfit
