#include <QActionGroup>
#include <QApplication>
#include <QDockWidget>
#include <QMenuBar>
#include <QMessageBox>
#include <QStatusBar>
#include <QToolBar>

#include "gui/widgets/main_window.h"
#include "gui/widgets/plot_pane.h"
#include "gui/widgets/timeline.h"
#include "gui/widgets/view_pane.h"

namespace rayfit::gui {

QAction* MainWindow::add(QMenu* menu, const QString& text, const QKeySequence& keys, const QString& tip, Needs needs,
                         const std::function<void()>& work) {
  QAction* action = menu->addAction(text);
  action->setObjectName(QString(text).remove('&').remove("…"));
  action->setShortcut(keys);
  action->setToolTip(keys.isEmpty() ? tip : QString("%1 (%2)").arg(tip, keys.toString()));
  action->setStatusTip(tip);
  connect(action, &QAction::triggered, this, [this, work] { workspace_.attempt(work); });
  actions_.emplace_back(action, needs);
  return action;
}

void MainWindow::enable_actions() {
  Document& document = workspace_.document;
  const bool can_edit = workspace_.can_edit();
  const bool is_running = workspace_.jobs.is_running();
  const std::array met{
      true,      !is_running, can_edit, can_edit && document.finding() != nullptr, can_edit && document.is_sequence(),
      is_running};
  for (const auto& [action, needs] : actions_) action->setEnabled(met[static_cast<int>(needs)]);
  findChild<QAction*>("Undo")->setEnabled(can_edit && document.history().canUndo());
  findChild<QAction*>("Redo")->setEnabled(can_edit && document.history().canRedo());
  tool_bar_->setVisible(document.is_open());
}

void MainWindow::make_file_menu() {
  QMenu* menu = menuBar()->addMenu("&File");
  add(menu, "&New case…", QKeySequence::New, "Choose a CT and its X-rays", Needs::rest, [this] { files_.new_case(); });
  add(menu, "&Open…", QKeySequence::Open, "Open a case, a result or an Autoscoper trial", Needs::rest,
      [this] { files_.choose_and_open(); });
  QMenu* recent = menu->addMenu("Open &recent");
  connect(recent, &QMenu::aboutToShow, this, [this, recent] {
    recent->clear();
    for (const QString& file : FileCommands::recent_files())
      recent->addAction(QString(file).replace("&", "&&"), this, [this, file] { files_.open_paths({file}); });
  });
  add(menu, "Open the sa&mple", {}, "A made-up pelvis with two X-rays", Needs::rest, [this] { files_.open_sample(); });
  menu->addSeparator();
  add(menu, "&Save case", QKeySequence::Save, "Save the case, and a sequence's track beside it", Needs::document,
      [this] { files_.save_case(false); });
  add(menu, "Save case &as…", QKeySequence::SaveAs, "Save the case under another name", Needs::document,
      [this] { files_.save_case(true); });
  tool_bar_->addAction(add(menu, "Save res&ult…", Qt::CTRL | Qt::Key_E, "Save the poses and verdicts, with their case",
                           Needs::finding, [this] { files_.save_result(); }));
  add(menu, "Export &transforms…", {}, "For 3D Slicer, Autoscoper or a spreadsheet", Needs::finding,
      [this] { files_.export_poses(); });
  add(menu, "Export re&port…", {}, "One printable page", Needs::finding, [this] { files_.export_report(); });
  add(menu, "Save s&creenshot…", {}, "The window as a picture", Needs::document, [this] { files_.save_screenshot(); });
  menu->addSeparator();
  add(menu, "&Quit", QKeySequence::Quit, "Close the window", Needs::nothing, [this] { close(); });
}

void MainWindow::make_edit_menu() {
  QMenu* menu = menuBar()->addMenu("&Edit");
  Document* document = &workspace_.document;
  add(menu, "&Undo", QKeySequence::Undo, "Undo the last change", Needs::document,
      [document] { document->history().undo(); });
  add(menu, "&Redo", QKeySequence::Redo, "Make it again", Needs::document, [document] { document->history().redo(); });
  menu->addSeparator();
  tool_bar_->addSeparator();
  auto* tools = new QActionGroup(this);
  const auto add_tool = [&](Tool tool, const QString& text, Qt::Key key, const QString& tip) {
    QAction* action = tools->addAction(add(menu, text, key, tip, Needs::nothing, [this, tool] {
      workspace_.tool = tool;
      refresh();
    }));
    action->setCheckable(true);
    action->setChecked(tool == workspace_.tool);
    tool_bar_->addAction(action);
  };
  add_tool(Tool::move, "Move", Qt::Key_V, "Drag the object in any view");
  add_tool(Tool::mask, "Mask", Qt::Key_M, "Paint what the match should leave out");
  add_tool(Tool::landmark, "Landmarks", Qt::Key_L, "Click matching points in the CT and the X-rays");
  menu->addSeparator();
  add(menu, "Start from &landmarks", Qt::CTRL | Qt::Key_L, "Move the object onto its landmarks", Needs::document,
      [document] { document->start_from_picks(); });
  add(menu, "Clear landmarks", {}, "Forget the clicked points", Needs::document,
      [document] { document->clear_picks(); });
  add(menu, "Clear masks", {}, "Match the whole of every X-ray", Needs::document, [document] {
    document->history().beginMacro("clear masks");
    for (int view = 0; view < std::ssize(document->scene().views); ++view) document->set_mask(view, {});
    document->history().endMacro();
  });
}

void MainWindow::make_view_menu() {
  QMenu* menu = menuBar()->addMenu("&View");
  tool_bar_->addSeparator();
  auto* modes = new QActionGroup(this);
  const std::array names{"X-ray", "DRR", "Blend", "Edges", "Checkerboard", "Difference", "Metric"};
  const std::array tips{"The X-ray alone",
                        "The CT's simulated X-ray",
                        "The bone in colour, over the X-ray",
                        "The bone's edges over the X-ray",
                        "Squares of X-ray and DRR in turn",
                        "What the DRR leaves unexplained",
                        "What the metric sees: the X-ray's edges in blue, the DRR's in orange, white where both are"};
  for (int i = 0; i < std::ssize(names); ++i) {
    QAction* action = modes->addAction(add(menu, names[i], Qt::Key_1 + i, tips[i], Needs::nothing,
                                           [this, i] { workspace_.display.set_mode(static_cast<Mode>(i)); }));
    action->setCheckable(true);
    action->setChecked(static_cast<Mode>(i) == Mode::edges);
    tool_bar_->addAction(action);
  }
  menu->addSeparator();
  add(menu, "&Reset zoom and contrast", Qt::Key_0, "Show each X-ray whole", Needs::nothing,
      [this] { std::ranges::for_each(view_panes_, &ViewPane::reset_view); });
  menu->addSeparator();
  for (const QDockWidget* dock : findChildren<QDockWidget*>()) menu->addAction(dock->toggleViewAction());
}

void MainWindow::make_run_menu() {
  QMenu* menu = menuBar()->addMenu("&Run");
  Jobs* jobs = &workspace_.jobs;
  Document* document = &workspace_.document;
  const QList<QAction*> runs{
      add(menu, "&Register", Qt::Key_F5, "Refine the poses that you see", Needs::document,
          [jobs, document] {
            if (document->is_previewing()) document->move(document->shown_poses()[document->selected()]);
            jobs->register_poses(false);
          }),
      add(menu, "&Find", Qt::Key_F6, "Search everywhere, with no start", Needs::document,
          [jobs] { jobs->register_poses(true); }),
      add(menu, "&Stop", Qt::Key_Escape, "Stop, and keep the best pose so far", Needs::run, [jobs] { jobs->stop(); }),
      add(menu, "Re&play", Qt::Key_F7, "Watch the last registration slowly", Needs::finding,
          [this] { plot_->replay(); })};
  tool_bar_->insertActions(tool_bar_->actions()[0], runs);
  tool_bar_->widgetForAction(runs[0])->setObjectName("primary");
  menu->addSeparator();
  sequence_bar_->addActions(
      {add(menu, "Track backward", Qt::SHIFT | Qt::Key_F8, "From this frame to the first", Needs::sequence,
           [jobs] { jobs->track(false); }),
       add(menu, "Track forward", Qt::Key_F8, "From this frame to the last", Needs::sequence,
           [jobs] { jobs->track(true); }),
       add(menu, "Previous frame", Qt::Key_Comma, "Show the frame before", Needs::sequence,
           [document] { document->show_frame(document->frame() - 1); }),
       add(menu, "Next frame", Qt::Key_Period, "Show the frame after", Needs::sequence,
           [document] { document->show_frame(document->frame() + 1); }),
       add(menu, "Next doubtful", Qt::Key_N, "Jump to the next frame that is not trusted", Needs::sequence,
           [this, document] {
             const std::optional<int> frame = timeline_->next_doubtful();
             frame ? document->show_frame(*frame)
                   : statusBar()->showMessage("No tracked frame is doubtful or lost.", 3000);
           }),
       add(menu, "Key frame", Qt::Key_K,
           "Set or remove the selected object's key here; tracking starts afresh from a key", Needs::sequence,
           [document] { document->toggle_key(); })});
}

void MainWindow::make_help_menu() {
  add(menuBar()->addMenu("&Help"), "&About rayfit", {}, "Version and licence", Needs::nothing, [this] {
    QMessageBox::about(this, "About rayfit",
                       "rayfit " + QApplication::applicationVersion() +
                           " finds the rigid pose of a CT from X-rays.\nIt is research software, not a medical "
                           "device.\n\nApache License 2.0. It uses Qt under the LGPL 3.0.");
  });
}

}  // namespace rayfit::gui
