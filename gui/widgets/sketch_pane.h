#pragma once

#include <QWidget>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// Sources, beams, detectors and bones in 3D. Dragging turns it.
class SketchPane : public QWidget {
 public:
  explicit SketchPane(const Document& document);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;

 private:
  const Document& document_;
  Mat3 eye_from_world_ = Mat3::Identity();
  QPointF last_;
};

}  // namespace rayfit::gui
