#include "gui/widgets/result_panel.h"

#include <QScrollBar>

#include "gui/widgets/result_page.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {

ResultPanel::ResultPanel(Workspace& workspace) : workspace_(workspace) {
  setObjectName("result");
  setOpenLinks(false);
  setFrameShape(QFrame::NoFrame);
  document()->setDocumentMargin(8);
  document()->setDefaultStyleSheet("p { margin: 4px 0 } h3 { margin: 0 }");
  connect(this, &QTextBrowser::anchorClicked, this,
          [this](const QUrl& link) { workspace_.attempt([&] { follow(link); }); });
  connect(&workspace.document, &Document::changed, this, &ResultPanel::refresh);
  connect(&workspace.measurer, &Measurer::measured, this, &ResultPanel::refresh);
  connect(&workspace.jobs, &Jobs::progressed, this, &ResultPanel::refresh);
}

void ResultPanel::refresh() {
  if (!workspace_.document.is_open()) return;
  std::string page = workspace_.jobs.is_running()
                         ? "<p>" + workspace_.jobs.activity().toHtmlEscaped().toStdString() + "…</p>"
                         : result_page(workspace_.document, workspace_.measurer.measures());
  if (page == shown_) return;
  const int scrolled = verticalScrollBar()->value();
  setHtml(text_of(shown_ = std::move(page)));
  verticalScrollBar()->setValue(scrolled);
}

void ResultPanel::follow(const QUrl& link) {
  Document& open = workspace_.document;
  const ObjectOutcome* found = open.outcome(open.selected());
  if (found == nullptr) return;
  if (!link.hasFragment()) return open.preview(link.path() == "before" ? open.finding()->before : Poses{});
  const std::size_t index = link.fragment().toUInt();
  const Rival& rival = found->evidence.rivals.at(index);
  if (link.path() == "show") return open.show_rival(open.shown_rival() == &rival ? std::nullopt : std::optional(index));
  open.move(Rigid(rival.world_from_volume));
  workspace_.jobs.register_poses(false);
}

}  // namespace rayfit::gui
