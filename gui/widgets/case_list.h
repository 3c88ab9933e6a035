#pragma once

#include <QTreeWidget>

#include "gui/forms/pages.h"
#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// The case's objects with their verdicts, and its views. It selects, shows, chooses, renames and removes them.
class CaseList : public QTreeWidget {
 public:
  enum Column { kName, kVerdict, kShow, kFit };

  /// `edit` opens a page of the case dialog.
  CaseList(Workspace& workspace, std::function<void(Page)> edit);

  [[nodiscard]] QSize sizeHint() const override { return {330, 110}; }
  [[nodiscard]] QSize minimumSizeHint() const override { return {200, 70}; }
  [[nodiscard]] Page current_page() const { return page_of(currentItem()); }

 private:
  [[nodiscard]] int objects() const { return static_cast<int>(workspace_.document.scene().objects.size()); }
  [[nodiscard]] Page page_of(QTreeWidgetItem* item) const;
  void list();
  void refresh();
  void take_change(QTreeWidgetItem* item, int column);
  void revise(const std::function<void(Draft&)>& change);

  Workspace& workspace_;
};

}  // namespace rayfit::gui
