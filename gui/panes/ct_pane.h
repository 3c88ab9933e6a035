#pragma once

#include <QComboBox>
#include <QDoubleSpinBox>

#include "gui/panes/slice_pane.h"

namespace rayfit::gui {

/// Three slices of the selected object, with its region, threshold and points.
class CtPane : public QWidget {
 public:
  explicit CtPane(Workspace& workspace);

  [[nodiscard]] const Slicing& slicing() const { return slicing_; }
  void reset_view();

 private:
  void refresh();
  void go_to(const Vec3& place);

  [[nodiscard]] const ObjectEntry& entry() const;

  Workspace& workspace_;
  Slicing slicing_;
  std::map<std::string, Vec3> places_;
  std::optional<Vec3> located_;
  QComboBox* place_list_ = new QComboBox;
  QDoubleSpinBox* threshold_ = new QDoubleSpinBox;
};

}  // namespace rayfit::gui
