#pragma once

#include <QMouseEvent>
#include <QWidget>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// A pane whose width spans a sequence's frames, so that those above each other line up. Clicking shows a frame.
class FrameAxis : public QWidget {
 public:
  explicit FrameAxis(Workspace& workspace) : workspace_(workspace) {
    connect(&workspace.document, &Document::changed, this, [this] { update(); });
  }

  [[nodiscard]] double middle_of(int frame) const { return kLeft + (frame + 0.5) * frame_width(); }

 protected:
  static constexpr int kLeft = 100;
  static constexpr int kRight = 16;

  [[nodiscard]] double frame_width() const {
    return static_cast<double>(width() - kLeft - kRight) / workspace_.document.contents()->frames();
  }
  void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
  void mouseMoveEvent(QMouseEvent* event) override {
    if (workspace_.can_edit())
      workspace_.document.show_frame(static_cast<int>((event->position().x() - kLeft) / frame_width()));
  }

  Workspace& workspace_;
};

}  // namespace rayfit::gui
