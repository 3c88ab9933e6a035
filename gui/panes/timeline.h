#pragma once

#include "gui/panes/frame_axis.h"

namespace rayfit::gui {

/// A ruler, and a row for each object with each frame's verdict and the key frames. It also plays the frames.
class Timeline : public FrameAxis {
 public:
  explicit Timeline(Workspace& workspace);

  /// The next frame, going round, in which an object was tracked and is neither trusted nor accepted.
  [[nodiscard]] std::optional<int> next_doubtful() const;
  [[nodiscard]] bool is_playing() const { return player_.isActive(); }
  /// It goes round until it is paused, or anything is edited or run.
  void set_playing(bool is_playing);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;

 private:
  static constexpr int kRuler = 22;

  [[nodiscard]] int row_height() const;
  void draw_ruler(QPainter& painter) const;
  void draw_row(QPainter& painter, int object) const;
  void play_next();

  QTimer player_;
};

}  // namespace rayfit::gui
