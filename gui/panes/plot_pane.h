#pragma once

#include <QWidget>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// The score and the six parameters of the selected object, step by step. Dragging along it shows those poses.
class PlotPane : public QWidget {
 public:
  explicit PlotPane(Workspace& workspace);

  [[nodiscard]] QSize sizeHint() const override { return {330, 130}; }
  /// Plays the last registration again, slowly enough to watch.
  void replay();

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;

 private:
  /// Those of the selected object.
  [[nodiscard]] std::vector<Step> steps() const;
  [[nodiscard]] QRectF area() const { return QRectF(rect()).adjusted(44, 38, -44, -8); }
  void show_step(std::optional<std::size_t> count);

  Workspace& workspace_;
  std::optional<std::size_t> shown_;
  QTimer player_;
};

}  // namespace rayfit::gui
