#pragma once

#include <QPainterPath>
#include <QWidget>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// One X-ray with its layer. The left button works the tool, the right one window and level, and the middle one pans.
class ViewPane : public QWidget {
 public:
  ViewPane(Workspace& workspace, int view);

  /// Pixel (u, v) has its centre at (u, v).
  [[nodiscard]] QTransform widget_from_pixel() const;
  void reset_view();

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  [[nodiscard]] const View& view() const { return workspace_.document.scene().views[view_]; }
  [[nodiscard]] Vec2 pixel_at(const QPointF& position) const;
  [[nodiscard]] Vec3 centroid() const;
  void shade();
  void drag_pose(const QPointF& from, const QPointF& to, Qt::KeyboardModifiers keys);
  void move_by(const Vec3& shift, const Vec3& turn, int gesture);
  [[nodiscard]] QPen brush_pen(const QColor& colour) const;
  void apply_stroke(bool restores);

  Workspace& workspace_;
  int view_;
  double zoom_ = 1;
  QPointF pan_;
  double level_ = 0.5;
  double window_ = 1;
  QImage shaded_;
  QImage masked_;
  QPointF last_;
  int gesture_ = 0;
  QPainterPath stroke_;
};

}  // namespace rayfit::gui
