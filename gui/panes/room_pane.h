#pragma once

#include <QWidget>

#include "gui/panes/marks.h"
#include "gui/panes/raster.h"

namespace rayfit::gui {

/// The objects' surfaces, the beams, the points and the joints in 3D. Dragging turns it, and the wheel zooms.
class RoomPane : public QWidget {
 public:
  explicit RoomPane(Workspace& workspace);

  void reset_view();

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void resizeEvent(QResizeEvent* /*event*/) override { redraw(); }
  void wheelEvent(QWheelEvent* event) override;

 private:
  /// The third coordinate grows away from the eye.
  [[nodiscard]] Affine widget_from_world() const;
  void draw_beams(QPainter& painter, Tags& tags, const Affine& widget_from_world) const;
  void redraw();
  /// The raster's pixels for each of the widget's. A small one is drawn finer, which smooths its outlines.
  [[nodiscard]] double fineness() const {
    return std::max(devicePixelRatioF(), width() * height() < 250'000 ? 2.0 : 1.0);
  }
  void draw_surfaces(const Affine& widget_from_world);
  void draw_frames(QPainter& painter, Tags& tags, const Affine& widget_from_world) const;
  void draw_scale(QPainter& painter, Tags& tags) const;

  Workspace& workspace_;
  Raster raster_;
  bool is_raster_stale_ = true;
  Mat3 eye_from_first_view_ = Mat3::Identity();
  double zoom_ = 1;
  QPointF last_;
};

}  // namespace rayfit::gui
