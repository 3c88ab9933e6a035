#pragma once

#include <QComboBox>
#include <QDoubleSpinBox>

#include "gui/panes/frame_axis.h"

namespace rayfit::gui {

/// One group of a track's curves, chosen from a list. Frames that are not trusted lie on a yellow ground. With a
/// filter, the raw curves stay behind the filtered ones.
class CurvePane : public FrameAxis {
 public:
  explicit CurvePane(Workspace& workspace);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  /// The chosen one.
  struct Group {
    const Curves& curves;
    const CurveSet& subject;
    std::span<const Quantity> quantities;
  };

  [[nodiscard]] std::optional<Group> group_in(const Measures* measures) const;
  [[nodiscard]] QRectF area() const;
  void refresh();
  void draw_legend(QPainter& painter, const Group& group) const;
  void draw_lines(QPainter& painter, const Group& group, const std::function<double(double)>& y_of, bool is_dim) const;

  QComboBox* choice_ = new QComboBox;
  QDoubleSpinBox* cutoff_ = new QDoubleSpinBox;
};

}  // namespace rayfit::gui
