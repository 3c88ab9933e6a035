#pragma once

#include <QPainterPath>
#include <QWidget>

#include "gui/panes/handles.h"
#include "gui/panes/marks.h"
#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// One X-ray with its layers. The left button works the tool, the right one window and level, and the middle one pans.
class ViewPane : public QWidget {
 public:
  ViewPane(Workspace& workspace, int view);

  /// Pixel (u, v) has its centre at (u, v).
  [[nodiscard]] QTransform widget_from_pixel() const;
  /// Where a point in the world shows.
  [[nodiscard]] QPointF place_of(const Vec3& point) const;
  /// The point that the selected object turns about: its centroid, unless that lies outside the image.
  [[nodiscard]] Vec3 pivot() const;
  void reset_view();

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void enterEvent(QEnterEvent* /*event*/) override { update(); }
  void leaveEvent(QEvent* /*event*/) override { update(); }
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  [[nodiscard]] const View& view() const { return workspace_.document.views()[view_]; }
  [[nodiscard]] Vec2 pixel_at(const QPointF& position) const;
  [[nodiscard]] bool can_move() const;

  // These are in view_pane_painting.cpp.
  void shade();
  void draw_images(QPainter& painter) const;
  void draw_own_points(QPainter& painter, Tags& tags) const;
  void draw_clicks(QPainter& painter, Tags& tags) const;
  void draw_letters(QPainter& painter, Tags& tags) const;

  void drag_pose(const QPointF& from, const QPointF& to);
  void move_by(const Vec3& shift, const Vec3& turn);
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
  Grip grip_ = Grip::shift;
  QPainterPath stroke_;
};

}  // namespace rayfit::gui
