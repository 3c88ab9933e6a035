#pragma once

#include <QDoubleSpinBox>
#include <QWidget>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// Three slices of the selected object, along the axes of its own frame, with its region and threshold.
class CtPane : public QWidget {
 public:
  explicit CtPane(Workspace& workspace);

 private:
  class Slice;

  void refresh();
  [[nodiscard]] const ObjectEntry& entry() const;
  [[nodiscard]] Eigen::AlignedBox3d region() const;

  Workspace& workspace_;
  std::shared_ptr<const Volume> volume_;
  Eigen::AlignedBox3d bounds_;
  Vec3 cursor_ = Vec3::Zero();
  QDoubleSpinBox* threshold_ = new QDoubleSpinBox;
};

}  // namespace rayfit::gui
