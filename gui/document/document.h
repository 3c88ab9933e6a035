#pragma once

#include <QObject>
#include <QUndoStack>

#include "gui/document/state.h"

namespace rayfit::gui {

/// The open case and the commands that change it. It knows no widget and no thread.
class Document : public QObject {
  Q_OBJECT

 public:
  /// Starts afresh with a case that has been read.
  void reset(const Case& input, std::shared_ptr<const Contents> contents, TrackedFrames track);
  void set_contents(std::shared_ptr<const Contents> contents);

  [[nodiscard]] bool is_open() const { return contents_ != nullptr; }
  [[nodiscard]] bool is_sequence() const { return is_open() && contents_->frames > 1; }
  [[nodiscard]] bool needs_reading() const;
  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] const std::shared_ptr<const Contents>& contents() const { return contents_; }
  [[nodiscard]] const Scene& scene() const { return contents_->loaded.scene; }
  [[nodiscard]] QUndoStack& history() { return history_; }
  /// Null unless the poses of this frame come from a registration.
  [[nodiscard]] const Finding* finding() const;

  [[nodiscard]] int frame() const { return frame_; }
  void show_frame(int frame);
  [[nodiscard]] int selected() const { return selected_; }
  void select(int object);

  /// None if the object has no pose yet.
  [[nodiscard]] std::optional<Rigid> stated_pose(int object) const;
  /// An object with no pose stands where the views cross.
  [[nodiscard]] Poses poses() const;
  /// What the views draw: `poses`, unless others are being previewed.
  [[nodiscard]] Poses shown_poses() const { return preview_.empty() ? poses() : preview_; }
  [[nodiscard]] bool is_previewing() const { return !preview_.empty(); }
  /// Shows other poses until the next change, or until called with none.
  void preview(Poses poses);
  [[nodiscard]] std::map<int, Rigid> keys(int object) const;
  /// The case with the present poses as its start or, in a sequence, as keys of this frame.
  [[nodiscard]] Case with_present_poses() const;

  // Each of these is one step of undo. Moves with the same `gesture` above 0 merge into one.
  void move(const Rigid& pose, int gesture = 0);
  void set_settings(const Settings& settings);
  /// Of the selected object.
  void set_region(const std::optional<Eigen::AlignedBox3d>& region);
  void set_threshold(std::optional<double> threshold);
  void set_mask(int view, const Path& file);
  void toggle_key();
  void pick_in_volume(const Vec3& point);
  void pick_in_view(int view, const Vec2& pixel);
  void clear_picks();
  /// Throws InputError if the picks fix no pose.
  void start_from_picks();
  void accept(std::shared_ptr<const Finding> finding);
  void accept(const Case& input, const TrackedFrames& track);

 Q_SIGNALS:
  void opened();
  void changed();

 private:
  class Edit;

  void push(const QString& title, State state, int gesture = 0);
  /// The state to change: a registration's poses stay, but its verdict no longer holds.
  [[nodiscard]] State editable() const;
  void write_pose(Case& input, int object, const std::optional<Rigid>& pose) const;

  State state_;
  std::shared_ptr<const Contents> contents_;
  int frame_ = 0;
  int selected_ = 0;
  Poses preview_;
  QUndoStack history_;
};

}  // namespace rayfit::gui
