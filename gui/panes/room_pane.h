#pragma once

#include <QWidget>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// The objects' surfaces, the beams and the points in 3D. Dragging turns it, and the wheel zooms.
class RoomPane : public QWidget {
 public:
  explicit RoomPane(const Workspace& workspace);

  void reset_view();

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;

 private:
  /// The third coordinate grows away from the eye.
  [[nodiscard]] Affine widget_from_world() const;
  void draw_beams(QPainter& painter, const Affine& widget_from_world) const;
  [[nodiscard]] QImage surfaces(const Affine& widget_from_world) const;

  const Workspace& workspace_;
  Mat3 eye_from_first_view_ = Mat3::Identity();
  double zoom_ = 1;
  QPointF last_;
};

}  // namespace rayfit::gui
