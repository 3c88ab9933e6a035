#pragma once

#include <QComboBox>
#include <QDoubleSpinBox>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// The choice of object, and its pose as numbers.
class PosePanel : public QWidget {
 public:
  explicit PosePanel(Workspace& workspace);

 private:
  [[nodiscard]] Vec6 numbers() const;
  void refresh();

  Workspace& workspace_;
  QComboBox* objects_ = new QComboBox;
  std::array<QDoubleSpinBox*, 6> boxes_{};
};

}  // namespace rayfit::gui
