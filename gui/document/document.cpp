#include "gui/document/document.h"

#include "core/results/location.h"
#include "gui/document/findings.h"
#include "gui/document/reader.h"
#include "gui/document/tracks.h"

// What a document tells of itself. Its edits are in edits.cpp.
namespace rayfit::gui {

std::optional<Vec3> Location::point() const {
  return json.contains("point") ? std::optional<Vec3>(JsonValue(json)["point"].numbers(3)) : std::nullopt;
}

std::optional<std::array<Vec3, 2>> Location::first_ray() const {
  if (json.is_null()) return std::nullopt;
  const JsonValue ray = JsonValue(json)["rays"].items()[0];
  const Vec3 through = ray["through"].numbers(3);
  const Vec3 reach = 500 * ray["direction"].numbers(3);
  return {{through - reach, through + reach}};
}

void Document::take_poses_from(const Contents& contents, Case& input) {
  for (std::size_t i = 0; i < input.objects.size(); ++i) {
    ObjectEntry& object = input.objects[i];
    if (const std::optional<Rigid>& pose = contents.loaded.scene.objects[i].initial_pose; pose && object.initial)
      object.initial = pose->matrix();
    for (const auto& [frame, pose] : contents.loaded.objects[i].key_frames) object.key_frames[frame] = pose.matrix();
  }
}

void Document::reset(const Case& input, std::shared_ptr<const Contents> contents, TrackedFrames track,
                     std::shared_ptr<const Finding> finding) {
  contents_ = std::move(contents);
  state_ = {.input = input,
            .finding = std::move(finding),
            .track = std::make_shared<TrackedFrames>(std::move(track)),
            .track_stamps = contents_->stamps,
            .edition = ++editions_};
  take_poses_from(*contents_, state_.input);
  wanted_frame_ = frame();
  selected_ = 0;
  switches_ = {};
  preview_.clear();
  location_.reset();
  show_first_rival();
  Q_EMIT rearranged();
  history_.clear();
  Q_EMIT opened();
  Q_EMIT changed();
}

void Document::set_contents(std::shared_ptr<const Contents> contents, int edition) {
  if (edition != state_.edition) return;
  if (contents->frame != frame()) {
    preview_.clear();
    location_.reset();
  }
  contents_ = std::move(contents);
  if (state_.track_stamps != contents_->stamps && contents_->recipe == recipe_of(state_.input)) {
    state_.track = std::make_shared<TrackedFrames>(under_stamps(*state_.track, state_.track_stamps, contents_->stamps));
    state_.track_stamps = contents_->stamps;
  }
  Q_EMIT changed();
}

bool Document::needs_reading() const {
  return is_open() && (wanted_frame_ != frame() || contents_->recipe != recipe_of(state_.input));
}

const Finding* Document::finding() const {
  return state_.finding && state_.finding->frame == frame() && live_track_.empty() ? state_.finding.get() : nullptr;
}

const ObjectOutcome* Document::outcome(int object) const {
  const Finding* found = finding();
  return found == nullptr || is_untouched(found->outcome.objects[object]) ? nullptr : &found->outcome.objects[object];
}

const TrackPoint* Document::track_point_at(int frame, int object) const {
  for (const TrackedFrames* track : {&live_track_, state_.track.get()}) {
    if (const auto found = track->find(frame); found != track->end() && found->second[object].is_tried)
      return &found->second[object];
  }
  return nullptr;
}

const std::vector<View>& Document::views() const { return finding() != nullptr ? finding()->views : scene().views; }

bool Document::has_cameras() const {
  if (!contents_->has_unknown_camera()) return true;
  return finding() != nullptr && !finding()->outcome.cameras.empty();
}

const Location& Document::location() const {
  if (location_) return *location_;
  Location& location = location_.emplace();
  if (state_.clicks.empty()) return location;
  const ObjectOutcome* found = outcome(selected_);
  if (found == nullptr || !found->evidence.uncertainty) {
    location.refusal = "Register first: a thing can be located only in a registered object.";
    return location;
  }
  LocationRequest request{.object = selected_};
  for (const auto& [view, pixel] : state_.clicks) request.clicks.push_back({view, pixel});
  try {
    const Path folder = std::filesystem::current_path();
    location.json =
        locate(result_json(finding()->result(finding()->input), folder), folder / "result.json", request, hashes_);
  } catch (const InputError& error) {
    location.refusal = diagnostic_of(error);
  }
  return location;
}

void Document::show_frame(int frame) {
  wanted_frame_ = std::clamp(frame, 0, contents_->frames() - 1);
  Q_EMIT changed();
}

void Document::select(int object) {
  selected_ = object;
  location_.reset();
  show_first_rival();
  Q_EMIT changed();
}

void Document::set_switches(Switches switches) {
  switches_ = std::move(switches);
  Q_EMIT changed();
}

std::set<std::size_t> Document::chosen_objects() const {
  std::set<std::size_t> chosen;
  for (std::size_t i = 0; i < scene().objects.size(); ++i) {
    if (!switches_.idle_objects.contains(i)) chosen.insert(i);
  }
  return chosen;
}

void Document::preview(Poses poses) {
  preview_ = std::move(poses);
  Q_EMIT changed();
}

const Rival* Document::shown_rival() const {
  const ObjectOutcome* found = outcome(selected_);
  return found != nullptr && rival_ && *rival_ < found->evidence.rivals.size() ? &found->evidence.rivals[*rival_]
                                                                               : nullptr;
}

void Document::show_rival(std::optional<std::size_t> index) {
  rival_ = index;
  Q_EMIT changed();
}

/// Only one that casts doubt is shown unasked.
void Document::show_first_rival() {
  rival_.reset();
  const ObjectOutcome* found = outcome(selected_);
  if (found == nullptr) return;
  const std::vector<Rival>& rivals = found->evidence.rivals;
  const bool seeks_twin = found->has(ReasonCode::twin_pose);
  if (!seeks_twin && !found->has(ReasonCode::close_rival)) return;
  const auto first =
      std::ranges::find_if(rivals, [&](const Rival& one) { return !one.is_ruled_out && (one.is_twin || !seeks_twin); });
  if (first != rivals.end()) rival_ = first - rivals.begin();
}

std::map<int, Rigid> Document::keys(int object) const {
  std::map<int, Rigid> keys;
  for (const auto& [frame, pose] : state_.input.objects[object].key_frames)
    keys[frame] = checked_rigid(std::get<Mat4>(pose));
  return keys;
}

std::optional<Rigid> Document::stated_pose(int object) const {
  if (const ObjectOutcome* found = outcome(object); found != nullptr && found->verdict != Verdict::failed)
    return found->world_from_volume;
  if (is_sequence()) {
    const std::map<int, Rigid> known = keys(object);
    for (int back = frame(); back >= 0; --back) {
      if (const TrackPoint* point = track_point_at(back, object); point != nullptr && point->seen()) return point->pose;
      if (known.contains(back)) return known.at(back);
    }
    if (!known.empty()) return known.begin()->second;
  }
  if (const std::optional<PoseEntry>& initial = state_.input.objects[object].initial)
    return checked_rigid(std::get<Mat4>(*initial));
  return contents_->loaded.objects[object].initial_is_stated ? std::nullopt : scene().objects[object].initial_pose;
}

Poses Document::poses() const {
  Poses poses;
  for (int i = 0; i < std::ssize(scene().objects); ++i)
    poses.push_back(stated_pose(i).value_or(contents_->resting_pose(i, views())));
  return poses;
}

Case Document::with_present_poses() const {
  Case input = state_.input;
  // Unknown cameras make a world of their own, in which an initial pose means nothing to another run.
  if (is_sequence() || contents_->has_unknown_camera()) return input;
  for (int i = 0; i < std::ssize(input.objects); ++i) {
    if (const ObjectOutcome* found = outcome(i); found != nullptr && found->verdict != Verdict::failed)
      input.objects[i].set_initial_pose(found->world_from_volume.matrix());
  }
  return input;
}

bool Document::can_accept_by_hand() const {
  if (!is_open() || !has_cameras() || !stated_pose(selected_) || needs_reading()) return false;
  if (const ObjectOutcome* found = outcome(selected_))
    return found->verdict != Verdict::trusted && (!found->has(ReasonCode::by_hand) || awaits_acceptance(*found));
  const TrackPoint* point = track_point_at(frame(), selected_);
  return point == nullptr || (point->verdict != Verdict::trusted && !is_accepted_by_hand(*point));
}

}  // namespace rayfit::gui
