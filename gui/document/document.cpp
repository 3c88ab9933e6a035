#include "gui/document/document.h"

#include "core/case/case_json.h"
#include "core/geometry/landmarks.h"
#include "core/io/formats/pose_table.h"

namespace rayfit::gui {

std::string recipe_of(Case input) {
  input.settings = {};
  for (ObjectEntry& object : input.objects) {
    object.initial.reset();
    object.key_frames.clear();
  }
  return format_json(encode_case(input, [](const Source& source) { return source.path().string(); }));
}

class Document::Edit final : public QUndoCommand {
 public:
  Edit(Document& document, const QString& title, State state, int gesture)
      : QUndoCommand(title),
        document_(document),
        other_(std::move(state)),
        frame_(document.frame_),
        gesture_(gesture) {}

  [[nodiscard]] int id() const override { return gesture_ > 0 ? gesture_ : -1; }
  /// This command holds the state from before the gesture, which is the one to go back to.
  bool mergeWith(const QUndoCommand* /*next*/) override { return true; }
  void undo() override { redo(); }
  void redo() override {
    std::swap(document_.state_, other_);
    document_.frame_ = frame_;
    document_.preview({});
  }

 private:
  Document& document_;
  State other_;
  int frame_;
  int gesture_;
};

void Document::reset(const Case& input, std::shared_ptr<const Contents> contents, TrackedFrames track) {
  state_ = {.input = input, .track = std::make_shared<TrackedFrames>(std::move(track))};
  contents_ = std::move(contents);
  frame_ = contents_->frame;
  selected_ = 0;
  // Poses from files become matrices, so that no edit has to read one.
  for (std::size_t i = 0; i < scene().objects.size(); ++i) {
    ObjectEntry& object = state_.input.objects[i];
    if (const std::optional<Rigid>& start = scene().objects[i].start; start && object.initial)
      object.initial = start->matrix();
    for (const auto& [frame, pose] : contents_->loaded.objects[i].key_frames) object.key_frames[frame] = pose.matrix();
  }
  preview_.clear();
  history_.clear();
  Q_EMIT opened();
  Q_EMIT changed();
}

void Document::set_contents(std::shared_ptr<const Contents> contents) {
  contents_ = std::move(contents);
  Q_EMIT changed();
}

bool Document::needs_reading() const {
  return is_open() && (contents_->frame != frame_ || contents_->recipe != recipe_of(state_.input));
}

const Finding* Document::finding() const {
  return state_.finding && state_.finding->frame == frame_ ? state_.finding.get() : nullptr;
}

void Document::show_frame(int frame) {
  frame_ = std::clamp(frame, 0, contents_->frames - 1);
  preview({});
}

void Document::select(int object) {
  selected_ = object;
  Q_EMIT changed();
}

void Document::preview(Poses poses) {
  preview_ = std::move(poses);
  Q_EMIT changed();
}

std::map<int, Rigid> Document::keys(int object) const {
  std::map<int, Rigid> keys;
  for (const auto& [frame, pose] : state_.input.objects[object].key_frames)
    keys[frame] = checked_rigid(std::get<Mat4>(pose));
  return keys;
}

std::optional<Rigid> Document::stated_pose(int object) const {
  if (const Finding* found = finding()) return found->outcome.objects[object].world_from_volume;
  if (is_sequence()) {
    std::map<int, Rigid> known = keys(object);
    const auto tracked = state_.track->upper_bound(frame_);
    for (auto entry = std::make_reverse_iterator(tracked); entry != state_.track->rend(); ++entry) {
      if (const std::optional<Rigid> seen = entry->second[object].seen()) {
        known[entry->first] = *seen;
        break;
      }
    }
    const auto after = known.upper_bound(frame_);
    if (!known.empty()) return (after == known.begin() ? after : std::prev(after))->second;
  }
  if (const std::optional<PoseEntry>& initial = state_.input.objects[object].initial)
    return checked_rigid(std::get<Mat4>(*initial));
  return contents_->loaded.objects[object].start_is_stated ? std::nullopt : scene().objects[object].start;
}

Poses Document::poses() const {
  Poses poses;
  for (const Shape& shape : contents_->shapes) {
    poses.push_back(stated_pose(static_cast<int>(poses.size()))
                        .value_or(Rigid(Eigen::Translation3d(expected_place(scene().views) - shape.centroid))));
  }
  return poses;
}

void Document::write_pose(Case& input, int object, const std::optional<Rigid>& pose) const {
  ObjectEntry& entry = input.objects[object];
  if (is_sequence()) {
    entry.key_frames.erase(frame_);
    if (pose) entry.key_frames[frame_] = pose->matrix();
  } else if (pose) {
    entry.start_at(pose->matrix());
  }
}

Case Document::with_present_poses() const {
  Case input = state_.input;
  for (int i = 0; i < std::ssize(scene().objects) && (finding() != nullptr || is_sequence()); ++i)
    write_pose(input, i, stated_pose(i));
  return input;
}

State Document::editable() const {
  return {is_sequence() ? state_.input : with_present_poses(), nullptr, state_.track, state_.picks};
}

void Document::push(const QString& title, State state, int gesture) {
  validate(state.input);  // refuses a bad edit before it is made
  history_.push(new Edit(*this, title, std::move(state), gesture));
}

void Document::move(const Rigid& pose, int gesture) {
  State state = editable();
  write_pose(state.input, selected_, pose);
  if (state.track->contains(frame_)) {
    TrackedFrames track = *state.track;
    track[frame_][selected_] = {};
    state.track = std::make_shared<TrackedFrames>(std::move(track));
  }
  push("move", std::move(state), gesture);
}

void Document::set_settings(const Settings& settings) {
  State state = editable();
  state.input.settings = settings;
  push("setting", std::move(state));
}

void Document::set_region(const std::optional<Eigen::AlignedBox3d>& region) {
  State state = editable();
  state.input.objects[selected_].region = region;
  push("region", std::move(state));
}

void Document::set_threshold(std::optional<double> threshold) {
  State state = editable();
  state.input.objects[selected_].threshold = threshold;
  push("threshold", std::move(state));
}

void Document::set_mask(int view, const Path& file) {
  State state = editable();
  state.input.views[view].mask = file.empty() ? std::nullopt : std::optional<Source>(file);
  push("mask", std::move(state));
}

void Document::toggle_key() {
  State state = state_;
  write_pose(state.input, selected_,
             keys(selected_).contains(frame_) ? std::nullopt : std::optional(poses()[selected_]));
  push("key frame", std::move(state));
}

void Document::pick_in_volume(const Vec3& point) {
  State state = state_;
  if (!state.picks.empty() && state.picks.back().pixels.empty()) state.picks.pop_back();
  state.picks.push_back({point, {}});
  push("landmark", std::move(state));
}

void Document::pick_in_view(int view, const Vec2& pixel) {
  if (state_.picks.empty()) throw InputError("Click the landmark in the CT first, and then in the X-rays.");
  State state = state_;
  state.picks.back().pixels[view] = pixel;
  push("landmark", std::move(state));
}

void Document::clear_picks() {
  State state = state_;
  state.picks.clear();
  push("clear landmarks", std::move(state));
}

void Document::start_from_picks() {
  std::vector<Landmark> pairs;
  std::vector<Camera> cameras;
  for (const View& view : scene().views) cameras.push_back(view.camera);
  std::map<std::string, Vec3> in_volume;
  std::map<int, std::map<std::string, Vec2>> in_views;
  for (const Pick& pick : state_.picks) {
    const std::string label = std::to_string(in_volume.size() + 1);
    in_volume[label] = pick.in_volume;
    for (const auto& [view, pixel] : pick.pixels) {
      pairs.push_back({pick.in_volume, view, pixel});
      const std::shared_ptr<const Distortion>& distortion = scene().views[view].distortion;
      in_views[view][label] = distortion ? distortion->stored(pixel) : pixel;
    }
  }
  const Rigid pose = pose_from_landmarks(pairs, cameras).world_from_volume;
  if (is_sequence()) return move(pose);
  State state = editable();
  ObjectEntry& object = state.input.objects[selected_];
  object.initial.reset();
  LandmarksEntry& landmarks = object.landmarks.emplace(LandmarksEntry{in_volume, {}});
  landmarks.views.resize(cameras.size());
  for (const auto& [view, pixels] : in_views) landmarks.views[view] = pixels;
  push("start from landmarks", std::move(state));
}

void Document::accept(std::shared_ptr<const Finding> finding) {
  State state = state_;
  if (is_sequence()) {
    TrackedFrames track = *state.track;
    track[finding->frame].clear();
    for (const ObjectOutcome& object : finding->outcome.objects) track[finding->frame].push_back(track_point(object));
    state.track = std::make_shared<TrackedFrames>(std::move(track));
  }
  state.finding = std::move(finding);
  push("registration", std::move(state));
}

void Document::accept(const Case& input, const TrackedFrames& track) {
  TrackedFrames merged = track;
  merged.insert(state_.track->begin(), state_.track->end());
  push("tracking", {input, nullptr, std::make_shared<TrackedFrames>(std::move(merged)), state_.picks});
}

}  // namespace rayfit::gui
