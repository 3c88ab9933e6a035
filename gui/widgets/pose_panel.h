#pragma once

#include <QDoubleSpinBox>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// The selected object's pose as numbers.
class PosePanel : public QWidget {
 public:
  explicit PosePanel(Workspace& workspace);

 private:
  [[nodiscard]] Vec6 numbers() const;
  void refresh();

  Workspace& workspace_;
  std::array<QDoubleSpinBox*, 6> boxes_{};
};

}  // namespace rayfit::gui
