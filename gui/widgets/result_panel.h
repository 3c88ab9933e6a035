#pragma once

#include <QTextBrowser>

#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// The selected object's verdict, reasons, uncertainty, couch correction and rivals, and the case's warnings.
class ResultPanel : public QTextBrowser {
 public:
  explicit ResultPanel(Workspace& workspace);

 private:
  [[nodiscard]] std::string page() const;
  void follow(const QUrl& link);

  Workspace& workspace_;
  std::string shown_;
};

}  // namespace rayfit::gui
