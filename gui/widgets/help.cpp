#include "gui/widgets/help.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QPushButton>
#include <QScreen>
#include <QTextBrowser>
#include <QTextTable>
#include <QVBoxLayout>

#include "core/io/sample.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {
namespace {

QTextBrowser* browser_in_window(const QString& title, QWidget* parent, bool has_links) {
  auto* dialog = new QDialog(parent);
  auto* browser = new QTextBrowser;
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  auto* column = new QVBoxLayout(dialog);
  dialog->setWindowTitle(title);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->resize(QSize(has_links ? 980 : 760, 800).boundedTo(parent->screen()->availableSize() * 0.88));
  browser->setObjectName(title);
  browser->document()->setDocumentMargin(14);
  column->addWidget(browser);
  column->addWidget(buttons);
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  if (has_links) {
    QObject::connect(buttons->addButton("&Back", QDialogButtonBox::ResetRole), &QPushButton::clicked, browser,
                     &QTextBrowser::backward);
    QObject::connect(buttons->addButton("C&ontents", QDialogButtonBox::ResetRole), &QPushButton::clicked, browser,
                     &QTextBrowser::home);
  }
  dialog->show();
  return browser;
}

}  // namespace

void show_keys(const QList<QAction*>& actions, QWidget* parent) {
  QString rows;
  const auto add = [&](const QString& keys, const QString& what) {
    rows += QString(
                "<tr><td style='white-space: nowrap; padding: 2px 16px 2px 0'><b>%1</b></td><td style='padding: 2px "
                "0'>%2</td></tr>")
                .arg(keys.toHtmlEscaped(), what.toHtmlEscaped());
  };
  add("Drag", "Move the object; its ring rotates it, and the ring's knobs tilt it");
  add("Arrows, Page Up, Page Down", "Step it by 1 mm; with Ctrl by 1°; with Shift by a tenth");
  add("Wheel", "Zoom an X-ray, the 3D view or the curves; step through the CT's slices");
  add("Middle button", "Pan");
  add("Right button", "Set the contrast");
  add("Double click in 3D", "Make a point on the surface");
  for (const QAction* action : actions) {
    if (!action->shortcut().isEmpty())
      add(action->shortcut().toString(), action->objectName() + ": " + action->statusTip());
  }
  browser_in_window("Mouse and keys", parent, false)->setHtml("<table>" + rows + "</table>");
}

void show_manual(QWidget* parent) {
  const QUrl contents = QUrl::fromLocalFile(text_of(manual_page().string()));
  QTextBrowser* browser = browser_in_window("Manual", parent, true);
  browser->setOpenExternalLinks(true);
  // Qt reads Markdown with cramped tables.
  QObject::connect(browser, &QTextBrowser::sourceChanged, browser, [browser] {
    for (QTextFrame* frame : browser->document()->rootFrame()->childFrames()) {
      auto* table = qobject_cast<QTextTable*>(frame);
      if (table == nullptr) continue;
      QTextTableFormat format = table->format();
      format.setBorderCollapse(true);
      format.setBorderBrush(kFaint);
      format.setCellPadding(4);
      table->setFormat(format);
    }
  });
  browser->setSource(contents);
  browser->setSource(contents.resolved(QUrl("docs/window.md")));
}

}  // namespace rayfit::gui
