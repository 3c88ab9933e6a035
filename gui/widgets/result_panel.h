#pragma once

#include <QTextBrowser>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// Shows `result_page`, and follows its links.
class ResultPanel : public QTextBrowser {
 public:
  explicit ResultPanel(Workspace& workspace);

 private:
  void refresh();
  void follow(const QUrl& link);

  Workspace& workspace_;
  std::string shown_;
};

}  // namespace rayfit::gui
