#include "core/geometry/landmarks.h"
#include "gui/document/document.h"
#include "gui/document/findings.h"
#include "gui/document/reader.h"
#include "gui/document/tracks.h"

// The commands that change a document.
namespace rayfit::gui {
namespace {

Vec2 stored_pixel(const View& view, const Vec2& shown) {
  return view.distortion ? view.distortion->stored(shown) : shown;
}

void put_point(State& state, int frame, std::size_t object, const TrackPoint& point) {
  TrackedFrames track = *state.track;
  track[frame].resize(state.input.objects.size());
  track[frame][object] = point;
  state.track = std::make_shared<TrackedFrames>(std::move(track));
}

Case with_names_of(Case input, const Case& named) {
  for (std::size_t i = 0; i < input.objects.size(); ++i) input.objects[i].name = named.objects[i].name;
  for (std::size_t i = 0; i < input.views.size(); ++i) input.views[i].name = named.views[i].name;
  input.joints = named.joints;
  return input;
}

bool has_same_initial_poses(const Case& a, const Case& b) {
  const auto matrix_of = [](const ObjectEntry& object) -> std::optional<Mat4> {
    if (!object.initial) return Mat4::Zero();
    const auto* matrix = std::get_if<Mat4>(&*object.initial);
    return matrix != nullptr ? std::optional(*matrix) : std::nullopt;
  };
  return std::ranges::equal(a.objects, b.objects, {}, matrix_of, matrix_of);
}

bool has_same_priors(const Case& a, const Case& b) {
  return recipe_of({.joints = priors_of(a)}) == recipe_of({.joints = priors_of(b)});
}

/// Drops what was said of the case only before, and adds what is said only now.
template <class Remarks>
void follow_change(Remarks& own, const Remarks& before, const Remarks& now) {
  const auto holds = [](const Remarks& all, const auto& one) { return std::ranges::count(all, one) > 0; };
  std::erase_if(own, [&](const auto& one) { return holds(before, one) && !holds(now, one); });
  for (const auto& one : now) {
    if (!holds(before, one) && !holds(own, one)) own.push_back(one);
  }
}

std::shared_ptr<const Finding> renamed(Finding finding, const Case& named) {
  finding.input = with_names_of(finding.input, named);
  finding.as_edited = with_names_of(finding.as_edited, named);
  const std::vector<std::string> objects = named.object_names();
  const std::vector<std::string> views = named.view_names();
  for (std::size_t i = 0; i < objects.size(); ++i)
    finding.loaded.scene.objects[i].name = finding.outcome.objects[i].name = objects[i];
  for (std::size_t i = 0; i < views.size(); ++i) finding.loaded.scene.views[i].name = finding.views[i].name = views[i];
  return std::make_shared<Finding>(std::move(finding));
}

/// The old track, for the draft's objects and as far as its frames reach.
TrackedFrames carried_track(const State& old, const Draft& draft, const Contents& contents) {
  const std::vector<int>& origins = draft.object_origins;
  Stamps then;
  for (const int origin : origins) then.push_back(origin == Draft::kNew ? "" : old.track_stamps[origin]);
  TrackedFrames track;
  for (const auto& [frame, points] : *old.track) {
    if (!contents.sequence || frame >= contents.frames()) break;
    for (const int origin : origins) track[frame].push_back(origin == Draft::kNew ? TrackPoint{} : points[origin]);
  }
  return under_stamps(std::move(track), then, contents.stamps);
}

}  // namespace

class Document::Edit final : public QUndoCommand {
 public:
  Edit(Document& document, const QString& title, State state, int gesture, std::shared_ptr<const Contents> contents)
      : QUndoCommand(title),
        document_(document),
        other_(std::move(state)),
        other_contents_(std::move(contents)),
        frame_(document.wanted_frame_),
        gesture_(gesture) {}

  [[nodiscard]] int id() const override { return gesture_ > 0 ? gesture_ : -1; }
  /// This command holds the state from before the gesture, which is the one to go back to.
  bool mergeWith(const QUndoCommand* /*next*/) override { return true; }
  void undo() override { redo(); }
  void redo() override {
    std::swap(document_.state_, other_);
    if (other_contents_) std::swap(document_.contents_, other_contents_);
    const Case& input = document_.state_.input;
    if (input.objects.size() != other_.input.objects.size() || input.views.size() != other_.input.views.size()) {
      document_.switches_ = {};
      document_.selected_ = 0;
    }
    document_.wanted_frame_ = std::min(frame_, document_.contents_->frames() - 1);
    document_.preview_.clear();
    document_.location_.reset();
    if (document_.state_.finding != other_.finding) document_.show_first_rival();
    if (other_contents_) Q_EMIT document_.rearranged();
    Q_EMIT document_.changed();
  }

 private:
  Document& document_;
  State other_;
  std::shared_ptr<const Contents> other_contents_;  ///< null unless the edition changes
  int frame_;
  int gesture_;
};

void Document::push(const QString& title, State state, int gesture, std::shared_ptr<const Contents> contents) {
  validate(state.input);  // refuses a bad edit before it is made
  history_.push(new Edit(*this, title, std::move(state), gesture, std::move(contents)));
}

State Document::editable() const {
  State state = state_;
  state.input = with_present_poses();
  state.finding.reset();
  return state;
}

Finding Document::finding_of_initial_poses() const {
  Finding found{.input = state_.input,
                .loaded = contents_->loaded,
                .hashes = contents_->hashes,
                .before = poses(),
                .device = "cpu",
                .hardware = "none: placed by hand"};
  for (int i = 0; i < std::ssize(scene().objects); ++i)
    found.outcome.objects.push_back(unregistered(scene().objects[i].name, stated_pose(i)));
  for (const View& view : scene().views) found.outcome.views.push_back(outcome_of(view));
  make_drawable(found);
  return found;
}

State Document::placed(const Rigid& pose, bool is_accepted) const {
  if (!has_cameras()) throw InputError("The cameras are not known yet. Find them first.");
  const ObjectOutcome by_hand = placed_by_hand(scene().objects[selected_].name, pose, views(), is_accepted);
  State state = editable();
  if (is_sequence()) {
    state.input.objects[selected_].key_frames[frame()] = pose.matrix();
    put_point(state, frame(), selected_, track_point(by_hand));
    return state;
  }
  if (!contents_->has_unknown_camera()) state.input.objects[selected_].set_initial_pose(pose.matrix());
  if (finding() == nullptr && needs_reading()) return state;
  Finding found = finding() != nullptr ? *finding() : finding_of_initial_poses();
  found.outcome.objects[selected_] = by_hand;
  std::erase_if(found.outcome.history, [&](const Step& step) { return step.object == selected_; });
  found.volumes[selected_] = found.loaded.scene.objects[selected_].volume;
  found.as_edited = state.input;
  state.finding = std::make_shared<Finding>(std::move(found));
  return state;
}

void Document::move(const Rigid& pose, int gesture) { push("move", placed(pose, false), gesture); }

void Document::accept_by_hand() { push("acceptance", placed(poses()[selected_], true)); }

void Document::revise(const Draft& draft, std::shared_ptr<const Contents> contents) {
  const Draft same(state_.input);
  const bool has_same_lists = draft.object_origins == same.object_origins && draft.view_origins == same.view_origins;
  State state{.input = draft.input,
              .track = std::make_shared<TrackedFrames>(carried_track(state_, draft, *contents)),
              .track_stamps = contents->stamps,
              .edition = ++editions_};
  take_poses_from(*contents, state.input);
  // No frame would be left from which to remove such a key.
  for (ObjectEntry& object : state.input.objects) {
    if (contents->sequence)
      object.key_frames.erase(object.key_frames.lower_bound(contents->frames()), object.key_frames.end());
  }
  if (has_same_lists && state_.finding && has_same_initial_poses(draft.input, with_present_poses()) &&
      !has_changed_file(state_.finding->hashes, contents->hashes) && has_same_priors(draft.input, state_.input) &&
      recipe_of(with_names_of(with_present_poses(), draft.input)) == contents->recipe) {
    auto finding = *state_.finding;
    finding.hashes.insert(contents->hashes.begin(), contents->hashes.end());
    finding.loaded.joints = contents->loaded.joints;
    follow_change(finding.loaded.warnings, contents_->loaded.warnings, contents->loaded.warnings);
    follow_change(finding.loaded.assumptions, contents_->loaded.assumptions, contents->loaded.assumptions);
    state.finding = renamed(std::move(finding), draft.input);
  }
  push("change of the case", std::move(state), 0, std::move(contents));
}

void Document::toggle_key() {
  State state = state_;
  std::map<int, PoseEntry>& own = state.input.objects[selected_].key_frames;
  if (own.erase(frame()) == 0) own[frame()] = poses()[selected_].matrix();
  push("key frame", std::move(state));
}

void Document::click_in_view(int view, const Vec2& pixel) {
  State state = state_;
  state.clicks[view] = stored_pixel(views()[view], pixel);
  if (!state.clicks[view].allFinite()) throw InputError("The X-ray's distortion does not cover that point.");
  push("click", std::move(state));
}

void Document::accept(std::shared_ptr<const Finding> finding) {
  State state = state_;
  for (int i = 0; is_sequence() && i < std::ssize(finding->outcome.objects); ++i) {
    const ObjectOutcome& found = finding->outcome.objects[i];
    const TrackPoint* old = track_point_at(finding->frame, i);
    const bool is_by_hand = old != nullptr && has_reason(*old, ReasonCode::by_hand);
    if (found.has(ReasonCode::not_registered) || (found.verdict == Verdict::failed && is_by_hand)) continue;
    TrackPoint point = track_point(found);
    // A track's verdict is on the whole pose, and not on a few points.
    if (found.has(ReasonCode::parts_move_elsewhere) && (!found.evidence.places.empty() || !found.evidence.bound))
      point.cast_doubt(ReasonCode::parts_move);
    put_point(state, finding->frame, i, point);
    if (found.verdict != Verdict::failed)
      state.input.objects[i].key_frames[finding->frame] = found.world_from_volume.matrix();
  }
  state.finding = std::move(finding);
  push("registration", std::move(state));
}

void Document::accept(const TrackedFrames& track, const std::set<std::size_t>& objects, std::optional<double> rate_hz) {
  State state = state_;
  if (rate_hz) state.input.trial.frame_rate_hz = rate_hz;
  state.finding.reset();
  state.track = std::make_shared<TrackedFrames>(merged(*state_.track, track, objects));
  live_track_.clear();
  push("tracking", std::move(state));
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
  state.clicks.clear();
  push("clear clicks", std::move(state));
}

void Document::pose_from_picks() {
  std::vector<Landmark> pairs;
  std::vector<Camera> cameras;
  for (const View& view : views()) cameras.push_back(view.camera);
  std::map<std::string, Vec3> in_volume;
  std::map<int, std::map<std::string, Vec2>> in_views;
  for (const Pick& pick : state_.picks) {
    const std::string label = std::to_string(in_volume.size() + 1);
    in_volume[label] = pick.in_volume;
    for (const auto& [view, pixel] : pick.pixels) {
      pairs.push_back({pick.in_volume, view, pixel});
      in_views[view][label] = stored_pixel(views()[view], pixel);
    }
  }
  const Rigid pose = pose_from_landmarks(pairs, cameras).world_from_volume;
  if (is_sequence() || !has_cameras() || (finding() != nullptr && !finding()->outcome.cameras.empty()))
    return move(pose);
  State state = editable();
  ObjectEntry& object = state.input.objects[selected_];
  object.initial.reset();
  LandmarksEntry& landmarks = object.landmarks.emplace(LandmarksEntry{in_volume, {}});
  landmarks.views.resize(cameras.size());
  for (const auto& [view, pixels] : in_views) landmarks.views[view] = pixels;
  push("initial pose from landmarks", std::move(state));
}

}  // namespace rayfit::gui
