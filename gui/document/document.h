#pragma once

#include <QObject>
#include <QUndoStack>

#include "gui/document/draft.h"
#include "gui/document/state.h"

namespace rayfit::gui {

/// What the user has switched off for now. It is neither saved nor undone.
struct Switches {
  std::set<std::size_t> hidden_objects;
  std::set<std::size_t> idle_objects;  ///< Register and Track leave these alone
  std::set<std::size_t> hidden_views;
};

/// Where the clicks' rays meet in the selected object, or why that cannot be said.
struct Location {
  Json json;  ///< see `locate`; null if there is none
  Diagnostic refusal;

  [[nodiscard]] std::optional<Vec3> point() const;
  /// The ends of the first click's ray, well outside the volume.
  [[nodiscard]] std::optional<std::array<Vec3, 2>> first_ray() const;
};

/// The open case and the commands that change it. It knows no widget and no thread.
class Document : public QObject {
  Q_OBJECT

 public:
  /// Starts afresh with a case that has been read.
  void reset(const Case& input, std::shared_ptr<const Contents> contents, TrackedFrames track = {},
             std::shared_ptr<const Finding> finding = nullptr);
  /// They are dropped if the objects or views have changed since that edition.
  void set_contents(std::shared_ptr<const Contents> contents, int edition);

  [[nodiscard]] bool is_open() const { return contents_ != nullptr; }
  [[nodiscard]] bool is_sequence() const { return is_open() && contents_->sequence; }
  [[nodiscard]] bool needs_reading() const;
  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] const std::shared_ptr<const Contents>& contents() const { return contents_; }
  [[nodiscard]] const Scene& scene() const { return contents_->loaded.scene; }
  /// With the cameras and polarities that a registration settled on.
  [[nodiscard]] const std::vector<View>& views() const;
  /// False while some camera is still to be found, so that no pose can be drawn.
  [[nodiscard]] bool has_cameras() const;
  [[nodiscard]] QUndoStack& history() { return history_; }
  /// Null unless this frame has one.
  [[nodiscard]] const Finding* finding() const;
  /// The finding's, unless that says nothing of the object.
  [[nodiscard]] const ObjectOutcome* outcome(int object) const;
  /// Null unless the object was tracked or placed in that frame.
  [[nodiscard]] const TrackPoint* track_point_at(int frame, int object) const;
  [[nodiscard]] const Location& location() const;

  /// The one on show, to which all edits apply. It follows `wanted_frame` once that has been read.
  [[nodiscard]] int frame() const { return contents_->frame; }
  [[nodiscard]] int wanted_frame() const { return wanted_frame_; }
  void show_frame(int frame);
  [[nodiscard]] int selected() const { return selected_; }
  void select(int object);
  [[nodiscard]] const Switches& switches() const { return switches_; }
  void set_switches(Switches switches);
  [[nodiscard]] std::set<std::size_t> chosen_objects() const;

  /// None if the object has no pose yet.
  [[nodiscard]] std::optional<Rigid> stated_pose(int object) const;
  /// An object with no pose stands where the views cross.
  [[nodiscard]] Poses poses() const;
  /// What the views draw: `poses`, unless others are being previewed.
  [[nodiscard]] Poses shown_poses() const { return preview_.empty() ? poses() : preview_; }
  [[nodiscard]] bool is_previewing() const { return !preview_.empty(); }
  /// Shows other poses until the next change, or until called with none.
  void preview(Poses poses);
  /// The selected object's rival that is drawn beside it; null for none.
  [[nodiscard]] const Rival* shown_rival() const;
  void show_rival(std::optional<std::size_t> index);
  /// What a running track has found so far, which is shown in place of the document's own.
  [[nodiscard]] const TrackedFrames& live_track() const { return live_track_; }
  void add_live_frame(int frame, TrackFrame points) { live_track_[frame] = std::move(points); }

  [[nodiscard]] std::map<int, Rigid> keys(int object) const;
  /// Of a single frame, the case with the poses that were found or placed as its initial poses.
  [[nodiscard]] Case with_present_poses() const;
  /// Whether the selected object stands at a pose that nobody has vouched for.
  [[nodiscard]] bool can_accept_by_hand() const;

  // Each of these is one step of undo. Moves with the same `gesture` above 0 merge into one.
  void move(const Rigid& pose, int gesture = 0);
  void accept_by_hand();
  /// `contents` are the draft's. Poses and tracks stay with their objects.
  void revise(const Draft& draft, std::shared_ptr<const Contents> contents);
  void set_settings(const Settings& settings);
  /// Of the selected object.
  void set_region(const std::optional<Eigen::AlignedBox3d>& region);
  void set_threshold(std::optional<double> threshold);
  void set_mask(int view, const Path& file);
  void toggle_key();
  void pick_in_volume(const Vec3& point);
  void pick_in_view(int view, const Vec2& pixel);
  /// On a thing to locate, in the image as it is shown.
  void click_in_view(int view, const Vec2& pixel);
  void clear_picks();
  /// Throws InputError if the picks fix no pose.
  void pose_from_picks();
  void accept(std::shared_ptr<const Finding> finding);
  /// Takes over the poses that it has for these objects, and ends the live track.
  void accept(const TrackedFrames& track, const std::set<std::size_t>& objects, std::optional<double> rate_hz = {});

 Q_SIGNALS:
  void opened();
  /// The objects or the views may be others. `changed` follows.
  void rearranged();
  void changed();

 private:
  class Edit;

  /// Poses from files become matrices, so that no edit has to read one.
  static void take_poses_from(const Contents& contents, Case& input);
  void push(const QString& title, State state, int gesture = 0, std::shared_ptr<const Contents> contents = nullptr);
  /// The state to change: a registration's poses stay, but its verdict no longer holds.
  [[nodiscard]] State editable() const;
  [[nodiscard]] State placed(const Rigid& pose, bool is_accepted) const;
  [[nodiscard]] Finding finding_of_initial_poses() const;
  void show_first_rival();

  State state_;
  std::shared_ptr<const Contents> contents_;
  int editions_ = 0;
  int wanted_frame_ = 0;
  int selected_ = 0;
  Switches switches_;
  Poses preview_;
  std::optional<std::size_t> rival_;
  TrackedFrames live_track_;
  mutable std::optional<Location> location_;
  mutable InputHashes hashes_;  ///< for the location
  QUndoStack history_;
};

}  // namespace rayfit::gui
