#include "core/tracking/follower.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/filters.h"
#include "core/base/work_queue.h"
#include "core/search/match.h"

namespace rayfit {
namespace {

/// After so long, a frame is a new shot: anything may have moved by a vertebra, and nobody waits for the next.
constexpr double kShotSeconds = 1;

/// At a low dose single pixels are mostly noise even where bone shows, so their means must be blank too.
bool shows_nothing(const Image& image) {
  constexpr int kBinning = 8;
  return is_blank(image) &&
         is_blank(resample(image, std::max(1, image.width / kBinning), std::max(1, image.height / kBinning), 0.3));
}

bool is_unknown(const View& view) { return view.camera_kind == CameraKind::unknown; }

/// Its axes run along the image's columns and the ray, with the origin where that pixel is `pixel_mm` wide.
Rigid frame_at(const Camera& camera, const Vec2& pixel, double pixel_mm) {
  const Vec3 along = camera.ray(pixel).normalized();
  const Vec3 down = along.cross(camera.pixel_steps(1).col(0)).normalized();
  Rigid frame((Mat3() << down.cross(along), down, along).finished());
  frame.translation() = camera.point_at(pixel, pixel_mm / camera.pixel_size(1).mean());
  return frame;
}

bool is_right_handed(const Camera& camera) { return camera.projection().leftCols<3>().determinant() > 0; }

/// The motion after which the camera `found` shows a point as `last` does. Each fit then starts from the same
/// intrinsics, which would otherwise wander off from frame to frame.
Rigid motion_onto(const Camera& found, const Camera& last, const Vec3& point) {
  const Vec2 pixel = last.project(point);
  const double pixel_mm = last.pixel_size(last.depth(point)).mean();
  return frame_at(last, pixel, pixel_mm) * frame_at(found, pixel, pixel_mm).inverse();
}

bool is_worth_following(const ObjectOutcome& found) {
  return found.verdict == Verdict::trusted || (found.verdict == Verdict::doubtful && is_promising(found.evidence));
}

}  // namespace

Outcome Follower::follow(double seconds, Scene scene, const Pace& pace) {
  require_images(scene.views);
  last_.points.resize(scene.objects.size());
  earlier_.points.resize(scene.objects.size());
  last_images_.resize(scene.views.size());
  std::size_t repeated = 0;
  std::optional<std::string> blank;
  for (std::size_t i = 0; i < scene.views.size(); ++i) {
    const View& view = scene.views[i];
    const std::shared_ptr<const Image> last = std::exchange(last_images_[i], view.image);
    if (last && last->pixels == view.image->pixels) ++repeated;
    if (shows_nothing(*view.image)) blank = view.name;
  }
  if (blank) return passed_over(scene, {ReasonCode::blank_picture, fmt::format("The image of '{}' is blank.", *blank)});
  const bool is_repeat = repeated == scene.views.size();
  if (!is_repeat) {
    was_partly_repeated_ = repeated > 0;
    was_sought_ = false;
    was_trusted_.assign(scene.objects.size(), false);
  }
  const Reason old_news{ReasonCode::repeated_frame,
                        "The frame repeats the last one, so it says nothing of the present."};
  // A held image overtakes itself, and must still get the answer of its search.
  if (is_repeat && (!owes_answer_ || (search_.valid() && !await_search(pace)))) return passed_over(scene, old_news);
  // A camera that has frozen would be paired with a later moment of the others.
  const Reason frozen{ReasonCode::repeated_frame, "One of the views repeats its last image."};
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    if (was_trusted_[i]) scene.objects[i].doubts.push_back(old_news);
    if (was_partly_repeated_) scene.objects[i].doubts.push_back(frozen);
  }
  Outcome outcome = register_frame(seconds, scene, pace);
  for (std::size_t i = 0; i < scene.objects.size(); ++i)
    was_trusted_[i] = was_trusted_[i] || outcome.objects[i].verdict == Verdict::trusted;
  return outcome;
}

bool Follower::is_search_due(double seconds, const Pace& pace) const {
  if (search_.valid() || was_sought_) return false;
  // A sender may count its frames in place of the time.
  return seconds - last_search_seconds_ >= kShotSeconds ||
         (pace.is_overtaken && since_search_.seconds() >= kShotSeconds);
}

Outcome Follower::register_frame(double seconds, const Scene& scene, const Pace& pace) {
  if (search_.valid() && is_ready(search_)) learn_from_search(scene);
  std::optional<Outcome> outcome = look_nearby(seconds, scene, pace);
  const auto is_wanting = [&] { return !outcome || needs_search(seconds, scene, *outcome); };
  // In a running film, what is known of some objects is not held back for the others.
  const bool is_new_shot = seconds - last_.seconds >= kShotSeconds;
  const bool may_wait =
      !pace.is_overtaken || is_new_shot || !outcome ||
      std::ranges::count(outcome->objects, Verdict::failed, &ObjectOutcome::verdict) == std::ssize(scene.objects);
  if (is_wanting() && search_.valid() && may_wait && await_search(pace)) {
    learn_from_search(scene);
    outcome = look_nearby(seconds, scene, pace);
  }
  bool is_of_search = false;
  const bool wants_search = is_wanting();
  if (!wants_search) {
    search_stop_.request_stop();
    last_search_seconds_ = -HUGE_VAL;
  } else if (is_search_due(seconds, pace)) {
    begin_search(seconds, scene);
    is_of_search = may_wait && await_search(pace);
    if (is_of_search) outcome = search_.get();
  }
  owes_answer_ = wants_search && (search_.valid() || !was_sought_);
  if (!outcome) {
    return passed_over(
        scene, search_.valid() ? Reason{ReasonCode::still_searching, "The search for it has not ended yet."}
                               : Reason{ReasonCode::no_match, "The last search did not find it. Another will follow."});
  }
  remember(seconds, scene, *outcome, is_of_search);
  return std::move(*outcome);
}

std::vector<TrackTask> Follower::tasks_at(double seconds, const Scene& scene) const {
  constexpr double kMostSteps = 3;
  const bool is_new_shot = seconds - last_.seconds >= kShotSeconds;
  const double steps = (seconds - last_.seconds) / (last_.seconds - earlier_.seconds);
  // With unknown cameras no two frames have quite the same world.
  const bool has_speed =
      !is_new_shot && steps <= kMostSteps && last_.seconds - earlier_.seconds < kShotSeconds && found_cameras_.empty();
  std::vector<TrackTask> tasks;
  for (const Object& object : scene.objects) {
    TrackPoint last = last_.points[tasks.size()];
    const std::optional<Rigid> pose =
        predicted_pose(object, last, has_speed ? earlier_.points[tasks.size()] : TrackPoint{}, steps);
    if (is_new_shot) last.verdict = std::max(last.verdict, Verdict::doubtful);
    tasks.push_back({true, pose, last.seen().has_value(), plan_after(last, settings_.search, pose.has_value())});
    if (has_speed) tasks.back().plan.step_degrees = predicted_turn(last, earlier_.points[tasks.size() - 1], steps);
  }
  return tasks;
}

std::optional<Outcome> Follower::look_nearby(double seconds, Scene scene, const Pace& pace) const {
  if (!last_.points[0].is_tried || (found_cameras_.empty() && std::ranges::any_of(scene.views, is_unknown)))
    return std::nullopt;
  for (std::size_t i = 0; i < scene.views.size(); ++i) {
    View& view = scene.views[i];
    if (view.may_be_nominal && headers_are_nominal_) view.camera_kind = CameraKind::nominal;
    view.was_found = is_unknown(view);
    if (view.was_found) view.camera = last_cameras_[i];
  }
  const std::vector<TrackTask> tasks = tasks_at(seconds, scene);
  return begin_step(engine_, std::move(scene), settings_, tasks, pace.stop).finish();
}

bool Follower::needs_search(double seconds, const Scene& scene, const Outcome& outcome) const {
  const std::vector<TrackTask> tasks = tasks_at(seconds, scene);
  const bool may_be_the_headers = !headers_are_nominal_ && std::ranges::any_of(scene.views, &View::may_be_nominal);
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const ObjectOutcome& found = outcome.objects[i];
    if (found.verdict == Verdict::trusted) continue;
    if (may_be_the_headers || !is_worth_following(found) || !is_believable(found, tasks[i], scene.objects[i]))
      return true;
  }
  return false;
}

void Follower::begin_search(double seconds, Scene scene) {
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    if (last_.points[i].pose && found_cameras_.empty()) scene.objects[i].initial_pose = last_.points[i].pose;
  }
  last_search_seconds_ = seconds;
  since_search_ = {};
  was_sought_ = true;
  search_stop_ = {};
  search_ = std::async(std::launch::async, [this, scene = std::move(scene), stop = search_stop_.get_token()] {
    return engine_.run(scene, settings_, {.stop = stop});
  });
}

bool Follower::await_search(const Pace& pace) const {
  while (search_.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    if (pace.stop.stop_requested() || (pace.is_overtaken && pace.is_overtaken())) return false;
  }
  return true;
}

void Follower::learn_from_search(const Scene& scene) {
  const Outcome outcome = search_.get();
  if (outcome.cancelled) return;
  // Unknown cameras and the poses in them go together.
  const bool takes_all = std::ranges::any_of(scene.views, is_unknown);
  if (takes_all && std::ranges::none_of(outcome.objects, is_worth_following)) return;
  for (std::size_t i = 0; i < outcome.objects.size(); ++i) {
    TrackPoint& last = last_.points[i];
    last.is_tried = true;
    if (takes_all) last = {.is_tried = true};
    if (last.verdict != Verdict::trusted && is_worth_following(outcome.objects[i]))
      last = {Verdict::doubtful, true, outcome.objects[i].world_from_volume};
  }
  remember_cameras(scene, outcome, true);
}

void Follower::remember(double seconds, const Scene& scene, const Outcome& outcome, bool is_of_search) {
  const std::vector<TrackTask> tasks = tasks_at(seconds, scene);
  Past now{seconds};
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    const ObjectOutcome& found = outcome.objects[i];
    const bool is_seen =
        is_believable(found, tasks[i], scene.objects[i]) || (is_of_search && is_worth_following(found));
    now.points.push_back(is_seen ? TrackPoint{found.verdict, true, found.world_from_volume}
                                 : TrackPoint{.is_tried = true, .pose = last_.points[i].pose});
  }
  earlier_ = std::exchange(last_, std::move(now));
  remember_cameras(scene, outcome, is_of_search);
}

void Follower::remember_cameras(const Scene& scene, const Outcome& outcome, bool is_of_search) {
  const auto seen =
      std::ranges::find_if(last_.points, [](const TrackPoint& point) { return point.seen().has_value(); });
  if (seen == last_.points.end()) return;
  for (std::size_t i = 0; i < scene.views.size(); ++i)
    headers_are_nominal_ |= scene.views[i].may_be_nominal && outcome.views[i].camera_kind == CameraKind::nominal;
  if (std::ranges::none_of(scene.views, is_unknown)) return;

  const Vec3 centre = seen->pose.value() * scene.objects[seen - last_.points.begin()].volume->centre();
  if (is_of_search) found_cameras_.clear();
  last_cameras_.clear();
  Rigid back = Rigid::Identity();  // into the first camera's frame, which is the world
  for (std::size_t i = 0; i < scene.views.size(); ++i) {
    const Camera& fitted = outcome.views[i].camera;
    if (i == found_cameras_.size()) found_cameras_.push_back(fitted);
    if (is_right_handed(fitted) != is_right_handed(found_cameras_[i])) found_cameras_[i] = fitted;
    const Rigid motion = motion_onto(found_cameras_[i], fitted, centre);
    if (i == 0 && !outcome.is_in_given_world()) back = motion.inverse();
    last_cameras_.push_back(found_cameras_[i].moved(back * motion));
  }
  for (TrackPoint& point : last_.points) {
    if (point.pose) point.pose = back * *point.pose;
  }
}

Outcome Follower::passed_over(const Scene& scene, const Reason& why) const {
  Outcome outcome;
  for (const View& view : scene.views) outcome.views.push_back(outcome_of(view));
  for (std::size_t i = 0; i < scene.objects.size(); ++i) {
    const Object& object = scene.objects[i];
    ObjectOutcome& found = outcome.objects.emplace_back(
        ObjectOutcome{{}, object.name, predicted_pose(object, last_.points[i], {}).value_or(Rigid::Identity())});
    found.evidence.diagnosis = {why};
    found.give_verdict();
  }
  return outcome;
}

}  // namespace rayfit
