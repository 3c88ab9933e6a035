#include "gui/widgets/case_list.h"

#include <QAction>
#include <QHeaderView>

#include "gui/widgets/result_page.h"

namespace rayfit::gui {

CaseList::CaseList(Workspace& workspace, std::function<void(Page)> edit) : workspace_(workspace) {
  setObjectName("case");
  setHeaderLabels({"Name", "", "Show", "Fit"});
  setRootIsDecorated(false);
  setFrameShape(QFrame::NoFrame);
  setEditTriggers(NoEditTriggers);
  setContextMenuPolicy(Qt::ActionsContextMenu);
  setStatusTip(
      "Register and Track move the objects that are ticked under Fit. A double click edits; right button for more.");
  header()->setStretchLastSection(false);
  header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  header()->setSectionResizeMode(kName, QHeaderView::Stretch);
  const auto add = [this](const QString& text, const QKeySequence& keys, const std::function<void()>& work) {
    QAction* action = addAction(text, keys, this, [this, work] {
      if (workspace_.can_edit() && currentItem() != nullptr) work();
    });
    action->setShortcutContext(Qt::WidgetShortcut);
    return action;
  };
  QAction* open = add("Edit…", Qt::Key_Return, [this, edit = std::move(edit)] { edit(current_page()); });
  add("Rename", Qt::Key_F2, [this] { editItem(currentItem(), kName); });
  add("Remove", Qt::Key_Delete, [this] {
    revise([page = current_page()](Draft& draft) {
      if ((page.kind == Page::Kind::object ? draft.input.objects.size() : draft.input.views.size()) == 1)
        throw InputError("A case needs an object and an X-ray. Add another before you remove this one.");
      page.kind == Page::Kind::object ? draft.remove_object(page.index) : draft.remove_view(page.index);
    });
  });
  connect(this, &QTreeWidget::itemDoubleClicked, open, [open](QTreeWidgetItem*, int column) {
    if (column < kShow) QTimer::singleShot(0, open, &QAction::trigger);
  });
  connect(this, &QTreeWidget::itemChanged, this,
          [this](QTreeWidgetItem* item, int column) { take_change(item, column); });
  connect(this, &QTreeWidget::currentItemChanged, this, [this] {
    if (currentItem() != nullptr && current_page().kind == Page::Kind::object)
      workspace_.document.select(current_page().index);
  });
  connect(&workspace.document, &Document::rearranged, this, &CaseList::list);
  connect(&workspace.document, &Document::changed, this, &CaseList::refresh);
}

Page CaseList::page_of(QTreeWidgetItem* item) const {
  const int row = std::max(indexOfTopLevelItem(item), 0);
  return row < objects() ? Page{Page::Kind::object, row} : Page{Page::Kind::view, row - objects()};
}

void CaseList::list() {
  const QSignalBlocker quiet(this);
  clear();
  for (int row = 0; row < objects() + std::ssize(workspace_.document.scene().views); ++row) {
    auto* item = new QTreeWidgetItem(this);
    item->setFlags(item->flags() | Qt::ItemIsEditable);
    QPixmap swatch(10, 10);
    swatch.fill(row < objects() ? colour_of_object(row) : kFaint);
    item->setIcon(kName, swatch);
  }
}

void CaseList::refresh() {
  const QSignalBlocker quiet(this);
  const Document& document = workspace_.document;
  const Switches& switches = document.switches();
  const auto unless = [](bool is_off) { return is_off ? Qt::Unchecked : Qt::Checked; };
  for (int i = 0; i < objects(); ++i) {
    QTreeWidgetItem& item = *topLevelItem(i);
    const Status status = status_of(document, i);
    item.setText(kName, text_of(document.scene().objects[i].name));
    item.setText(kVerdict, text_of(status.word));
    item.setForeground(kVerdict, status.colour);
    item.setCheckState(kShow, unless(switches.hidden_objects.contains(i)));
    item.setCheckState(kFit, unless(switches.idle_objects.contains(i)));
  }
  for (int i = 0; i < std::ssize(document.scene().views); ++i) {
    topLevelItem(objects() + i)->setText(kName, text_of(view_label(document.state().input, i)));
    topLevelItem(objects() + i)->setCheckState(kShow, unless(switches.hidden_views.contains(i)));
  }
  if (currentItem() == nullptr ||
      (current_page().kind == Page::Kind::object && current_page().index != document.selected()))
    setCurrentItem(topLevelItem(document.selected()));
}

void CaseList::take_change(QTreeWidgetItem* item, int column) {
  if (column == kName) {
    const std::string name = item->text(kName).trimmed().toStdString();
    revise([name, page = page_of(item)](Draft& draft) {
      if (page.kind == Page::Kind::object) return draft.rename_object(page.index, name);
      draft.input.views[page.index].name = name;
    });
    return refresh();
  }
  Switches switches;
  for (int row = 0; row < topLevelItemCount(); ++row) {
    const auto is_off = [&](Column tick) { return topLevelItem(row)->checkState(tick) == Qt::Unchecked; };
    if (row >= objects() && is_off(kShow)) switches.hidden_views.insert(row - objects());
    if (row < objects() && is_off(kShow)) switches.hidden_objects.insert(row);
    if (row < objects() && is_off(kFit)) switches.idle_objects.insert(row);
  }
  workspace_.document.set_switches(switches);
}

void CaseList::revise(const std::function<void(Draft&)>& change) {
  if (!workspace_.can_edit()) return;
  workspace_.attempt([&] {
    Draft draft(workspace_.document.with_present_poses());
    change(draft);
    workspace_.jobs.revise(draft);
  });
}

}  // namespace rayfit::gui
