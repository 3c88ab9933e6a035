#pragma once

#include <QWidget>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// A row for each object, with each frame's verdict and the key frames. Clicking shows a frame.
class Timeline : public QWidget {
 public:
  explicit Timeline(Workspace& workspace);

  /// The next frame, going round, in which an object was tracked and is not trusted.
  [[nodiscard]] std::optional<int> next_doubtful() const;

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
  void mouseMoveEvent(QMouseEvent* event) override;

 private:
  static constexpr int kRow = 18;
  static constexpr int kNames = 100;

  [[nodiscard]] double frame_width() const { return (width() - kNames - 8.0) / workspace_.document.contents()->frames; }

  Workspace& workspace_;
};

}  // namespace rayfit::gui
