#include "gui/document/document.h"

#include "core/geometry/landmarks.h"
#include "core/io/formats/pose_table.h"
#include "core/io/limits.h"

namespace rayfit::gui {

std::string recipe_of(Json json) {
  json.erase("settings");
  for (Json& object : json["objects"]) {
    object.erase("initial");
    object.erase("key_frames");
  }
  return format_json(json);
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

void Document::reset(const Case& input, std::shared_ptr<const Contents> contents, Track track) {
  base_file_ = input.file();
  state_ = {.json = input.document(), .track = std::make_shared<Track>(std::move(track))};
  contents_ = std::move(contents);
  frame_ = contents_->frame;
  selected_ = 0;
  // Poses from files become matrices, so that no edit has to read one.
  for (std::size_t i = 0; i < scene().objects.size(); ++i) {
    Json& object = state_.json["objects"][i];
    if (object.contains("initial") && scene().objects[i].start)
      object["initial"] = {{"world_from_volume", json_rows(scene().objects[i].start->matrix())}};
    object.erase("key_frames");
    for (const auto& [frame, pose] : contents_->loaded.objects[i].key_frames) {
      object["key_frames"].push_back({{"frame", frame}, {"world_from_volume", json_rows(pose.matrix())}});
    }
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
  return is_open() && (contents_->frame != frame_ || contents_->recipe != recipe_of(state_.json));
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
  const std::optional<JsonValue> list = JsonValue(state_.json["objects"][object]).find("key_frames");
  for (const JsonValue& key : list ? list->items() : std::vector<JsonValue>{})
    keys[key["frame"].whole(0, limits::kFrames)] = key["world_from_volume"].rigid();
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
  if (const auto initial = JsonValue(state_.json["objects"][object]).find("initial"))
    return (*initial)["world_from_volume"].rigid();
  return contents_->loaded.objects[object].start_origin == "the case" ? std::nullopt : scene().objects[object].start;
}

Poses Document::poses() const {
  Poses poses;
  for (const Shape& shape : contents_->shapes) {
    poses.push_back(stated_pose(static_cast<int>(poses.size()))
                        .value_or(Rigid(Eigen::Translation3d(expected_place(scene().views) - shape.centroid))));
  }
  return poses;
}

void Document::write_pose(Json& json, int object, const std::optional<Rigid>& pose) const {
  Json& entry = json["objects"][object];
  if (is_sequence()) {
    Json kept = Json::array();
    for (const Json& key : entry["key_frames"]) {
      if (key["frame"] != frame_) kept.push_back(key);
    }
    if (pose) kept.push_back({{"frame", frame_}, {"world_from_volume", json_rows(pose->matrix())}});
    entry["key_frames"] = kept;
  } else if (pose) {
    entry.erase("landmarks");
    entry["initial"] = {{"world_from_volume", json_rows(pose->matrix())}};
  }
}

Json Document::with_present_poses() const {
  Json json = state_.json;
  for (int i = 0; i < std::ssize(scene().objects) && (finding() != nullptr || is_sequence()); ++i)
    write_pose(json, i, stated_pose(i));
  return json;
}

State Document::editable() const {
  return {is_sequence() ? state_.json : with_present_poses(), nullptr, state_.track, state_.picks};
}

void Document::push(const QString& title, State state, int gesture) {
  static_cast<void>(as_case(state.json));  // refuses a bad edit before it is made
  history_.push(new Edit(*this, title, std::move(state), gesture));
}

void Document::move(const Rigid& pose, int gesture) {
  State state = editable();
  write_pose(state.json, selected_, pose);
  if (state.track->contains(frame_)) {
    Track track = *state.track;
    track[frame_][selected_] = {};
    state.track = std::make_shared<Track>(std::move(track));
  }
  push("move", std::move(state), gesture);
}

void Document::set_setting(const std::string& key, const Json& value) {
  State state = editable();
  state.json["settings"].merge_patch({{key, value}});
  push("setting", std::move(state));
}

void Document::set_object_key(const QString& title, const std::string& key, const Json& value) {
  State state = editable();
  state.json["objects"][selected_].merge_patch({{key, value}});
  push(title, std::move(state));
}

void Document::set_mask(int view, const Path& file) {
  State state = editable();
  state.json["views"][view].merge_patch({{"mask", file.empty() ? Json() : Json(file.string())}});
  push("mask", std::move(state));
}

void Document::toggle_key() {
  State state = state_;
  write_pose(state.json, selected_,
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
  Json landmarks{{"volume", Json::object()}, {"views", Json::array()}};
  std::vector<Camera> cameras;
  for (const View& view : scene().views) {
    cameras.push_back(view.camera);
    landmarks["views"].push_back(nullptr);
  }
  for (const Pick& pick : state_.picks) {
    const std::string label = std::to_string(landmarks["volume"].size() + 1);
    landmarks["volume"][label] = json_list(pick.in_volume);
    for (const auto& [view, pixel] : pick.pixels) {
      pairs.push_back({pick.in_volume, view, pixel});
      landmarks["views"][view][label] = json_list(pixel);
    }
  }
  const Rigid pose = pose_from_landmarks(pairs, cameras).world_from_volume;
  if (is_sequence()) return move(pose);
  State state = editable();
  state.json["objects"][selected_].erase("initial");
  state.json["objects"][selected_]["landmarks"] = landmarks;
  push("start from landmarks", std::move(state));
}

void Document::accept(std::shared_ptr<const Finding> finding) {
  State state = state_;
  if (is_sequence()) {
    Track track = *state.track;
    track[finding->frame].clear();
    for (const ObjectOutcome& object : finding->outcome.objects) track[finding->frame].push_back(track_point(object));
    state.track = std::make_shared<Track>(std::move(track));
  }
  state.finding = std::move(finding);
  push("registration", std::move(state));
}

void Document::accept(const Json& json, const Track& track) {
  Track merged = track;
  merged.insert(state_.track->begin(), state_.track->end());
  push("tracking", {json, nullptr, std::make_shared<Track>(std::move(merged)), state_.picks});
}

}  // namespace rayfit::gui
