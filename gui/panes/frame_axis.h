#pragma once

#include <QWidget>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// A pane whose width spans a sequence's frames. Clicking shows a frame, and the wheel zooms all such panes alike.
class FrameAxis : public QWidget {
 public:
  explicit FrameAxis(Workspace& workspace);

  [[nodiscard]] double middle_of(int frame) const { return left_of(frame) + frame_width() / 2; }

 protected:
  static constexpr int kLeft = 100;
  static constexpr int kRight = 16;

  /// The frames in sight.
  [[nodiscard]] FrameRange span() const;
  [[nodiscard]] double frame_width() const { return static_cast<double>(width() - kLeft - kRight) / span().size(); }
  [[nodiscard]] double left_of(int frame) const { return kLeft + (frame - span().first) * frame_width(); }
  void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
  void mouseMoveEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;

  Workspace& workspace_;

 private:
  void show_span(int first, int size);
};

}  // namespace rayfit::gui
