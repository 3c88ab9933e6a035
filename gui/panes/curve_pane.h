#pragma once

#include <QComboBox>

#include "gui/document/curves.h"
#include "gui/panes/frame_axis.h"

namespace rayfit::gui {

/// One set of a track's curves, chosen from a list. Frames that are not trusted lie on a yellow ground.
class CurvePane : public FrameAxis {
 public:
  explicit CurvePane(Workspace& workspace);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  [[nodiscard]] QRectF area() const { return QRectF(rect()).adjusted(kLeft, choice_->height() + 12, -kRight, -10); }
  void draw_doubts(QPainter& painter, const Curves& curves) const;
  void draw_legend(QPainter& painter, const Curves& curves) const;

  QComboBox* choice_ = new QComboBox(this);
};

}  // namespace rayfit::gui
