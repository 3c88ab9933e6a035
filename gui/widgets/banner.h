#pragma once

#include <QLabel>
#include <QPushButton>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// The line above the X-rays: whose they are, and the warnings, which no other panel can hide.
class Banner : public QWidget {
 public:
  explicit Banner(const Workspace& workspace);

  /// The case's, its finding's and its track's.
  [[nodiscard]] QStringList warnings() const;

 protected:
  void resizeEvent(QResizeEvent* /*event*/) override { refresh(); }

 private:
  void refresh();

  const Workspace& workspace_;
  QLabel* patient_ = new QLabel;
  QPushButton* warnings_ = new QPushButton;
};

}  // namespace rayfit::gui
