#pragma once

#include <QDialog>
#include <QLabel>
#include <QListWidget>
#include <QPushButton>
#include <QScrollArea>
#include <QTextBrowser>

#include "gui/forms/pages.h"
#include "gui/widgets/workspace.h"

namespace rayfit::gui {

/// Makes or changes a case. After each edit it reads the case and shows a preview, and it can be accepted only once
/// that has worked.
class CaseDialog : public QDialog {
 public:
  CaseDialog(Workspace& workspace, Draft draft, QWidget* parent);

  void add_paths(const QStringList& paths);
  void show_page(Page page);

  [[nodiscard]] const Draft& draft() const { return draft_; }
  /// The draft's; null while it is being read, or cannot be.
  [[nodiscard]] const std::shared_ptr<const Contents>& contents() const { return contents_; }
  [[nodiscard]] bool is_reading() const { return pause_.isActive() || is_reading_; }

 protected:
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  QLayout* make_list_buttons();
  void list_pages();
  void fill_form();
  void take_aside(const std::function<std::vector<std::string>(Draft&)>& take);
  void choose_fraction();
  void remove_page();
  void on_edit(bool reshapes);
  void read_draft();
  void show_message(const QString& fault);
  void show_preview();

  Workspace& workspace_;
  Draft draft_;
  std::vector<std::string> notes_;
  std::shared_ptr<const Contents> contents_;
  int edits_ = 0;
  bool is_reading_ = false;
  Page page_;
  std::optional<Page> filled_;             ///< the one that the form shows
  std::vector<std::optional<Page>> rows_;  ///< none for a heading

  QTimer pause_;
  QListWidget* list_ = new QListWidget;
  QScrollArea* scroller_ = new QScrollArea;
  Form* form_ = nullptr;
  QLabel* preview_ = new QLabel;
  QTextBrowser* message_ = new QTextBrowser;
  QPushButton* accept_ = nullptr;
};

/// The local files among what is dragged.
QStringList dropped_paths(const QDropEvent& event);

}  // namespace rayfit::gui
