#include "gui/widgets/main_window.h"

#include <QCloseEvent>
#include <QDockWidget>
#include <QLabel>
#include <QMessageBox>
#include <QMimeData>
#include <QProgressBar>
#include <QPushButton>
#include <QSettings>
#include <QStackedWidget>
#include <QStatusBar>
#include <QToolBar>

#include "gui/widgets/ct_pane.h"
#include "gui/widgets/plot_pane.h"
#include "gui/widgets/pose_panel.h"
#include "gui/widgets/result_panel.h"
#include "gui/widgets/settings_panel.h"
#include "gui/widgets/sketch_pane.h"
#include "gui/widgets/theme.h"
#include "gui/widgets/timeline.h"
#include "gui/widgets/view_pane.h"

namespace rayfit::gui {

MainWindow::MainWindow(const std::string& device)
    : workspace_(device),
      pages_(new QStackedWidget),
      view_grid_(new QGridLayout),
      plot_(new PlotPane(workspace_)),
      timeline_(new Timeline(workspace_)),
      tool_bar_(addToolBar("Tools")),
      sequence_bar_(new QToolBar) {
  setWindowTitle("rayfit[*]");
  setAcceptDrops(true);
  resize(1360, 760);
  tool_bar_->setObjectName("tools");
  tool_bar_->setMovable(false);

  auto* images = new QWidget;
  auto* column = new QVBoxLayout(images);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(2);
  view_grid_->setSpacing(2);
  column->addLayout(view_grid_, 1);
  column->addWidget(sequence_bar_);
  column->addWidget(timeline_);
  pages_->addWidget(make_welcome());
  pages_->addWidget(images);
  setCentralWidget(pages_);
  make_docks();
  make_status_bar();
  make_file_menu();
  make_edit_menu();
  make_view_menu();
  make_run_menu();
  make_help_menu();

  // The empty window has no docks. They come back with the first case.
  restoreGeometry(QSettings().value("geometry").toByteArray());
  layout_ = QSettings().value("layout").toByteArray();
  for (QDockWidget* dock : findChildren<QDockWidget*>()) dock->hide();

  const auto report = [this](const QString& cause) {
    QMessageBox box(QMessageBox::Warning, "rayfit", cause, QMessageBox::Ok, this);
    box.setTextFormat(Qt::PlainText);
    box.exec();
  };
  connect(&workspace_.jobs, &Jobs::failed, this, report);
  connect(&workspace_.display, &Display::failed, this, report);
  connect(&workspace_.jobs, &Jobs::progressed, this, &MainWindow::refresh);
  connect(&workspace_.document, &Document::opened, this, &MainWindow::lay_out_views);
  connect(&workspace_.document, &Document::changed, this, &MainWindow::refresh);
  connect(&workspace_.document.history(), &QUndoStack::indexChanged, this, &MainWindow::refresh);
  connect(&workspace_.document.history(), &QUndoStack::cleanChanged, this, &MainWindow::refresh);
  refresh();
}

// The widgets outlive the workspace, and must hear no more of it.
MainWindow::~MainWindow() { workspace_.document.history().disconnect(); }

QWidget* MainWindow::make_welcome() {
  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  auto* text = new QLabel("<h1>Find a CT's pose from X-rays</h1><p>Drop a CT and its X-rays here, or a case file.</p>");
  text->setAlignment(Qt::AlignCenter);
  column->addStretch(2);
  column->addWidget(text);
  column->addSpacing(16);
  const auto offer = [&](const QString& title, const std::function<void()>& work) {
    auto* button = new QPushButton(title);
    button->setObjectName(title);
    button->setMinimumSize(240, 36);
    connect(button, &QPushButton::clicked, this, work);
    column->addWidget(button, 0, Qt::AlignHCenter);
    editors_.push_back(button);
  };
  offer("New case…", [this] { files_.new_case(); });
  offer("Open…", [this] { files_.choose_and_open(); });
  offer("Try the sample", [this] { files_.open_sample(); });
  column->addStretch(3);
  column->addWidget(new QLabel("Research software. Not a medical device."), 0, Qt::AlignHCenter);
  return page;
}

void MainWindow::make_docks() {
  const auto dock = [this](const QString& title, QWidget* content, Qt::DockWidgetArea area) {
    auto* made = new QDockWidget(title, this);
    made->setObjectName(title);
    made->setWidget(content);
    made->setFeatures(QDockWidget::DockWidgetMovable | QDockWidget::DockWidgetClosable);
    addDockWidget(area, made);
    return made;
  };
  setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  editors_.insert(editors_.end(), {new PosePanel(workspace_), make_settings_panel(workspace_)});
  editors_.end()[-2]->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
  dock("Pose", editors_.end()[-2], Qt::RightDockWidgetArea);
  QDockWidget* result = dock("Result", new ResultPanel(workspace_), Qt::RightDockWidgetArea);
  tabifyDockWidget(result, dock("Settings", editors_.back(), Qt::RightDockWidgetArea));
  dock("CT", new CtPane(workspace_), Qt::BottomDockWidgetArea);
  dock("Geometry", new SketchPane(workspace_.document), Qt::BottomDockWidgetArea);
  dock("Convergence", plot_, Qt::BottomDockWidgetArea);
}

void MainWindow::make_status_bar() {
  auto* hint = new QLabel;
  auto* bar = new QProgressBar;
  auto* state = new QLabel;
  hint->setObjectName("hint");
  hint->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  bar->setRange(0, 0);
  bar->setFixedSize(120, 12);
  statusBar()->addWidget(hint, 1);
  statusBar()->addPermanentWidget(bar);
  statusBar()->addPermanentWidget(state);
  connect(&workspace_.jobs, &Jobs::progressed, this, [this, bar, state] {
    const Jobs& jobs = workspace_.jobs;
    // Its animation would cost the engine time, so it gives way to the plot.
    bar->setVisible(!jobs.activity().isEmpty() && jobs.live_steps().empty());
    const QString stage = jobs.live_steps().empty() ? "" : ": " + text_of(jobs.live_steps().back().stage);
    state->setText(jobs.activity().isEmpty() ? jobs.hardware() : jobs.activity() + stage + "…");
  });
}

void MainWindow::lay_out_views() {
  qDeleteAll(view_panes_);
  view_panes_.clear();
  const auto count = static_cast<int>(workspace_.document.scene().views.size());
  const int columns = count <= 3 ? count : static_cast<int>(std::ceil(std::sqrt(count)));
  for (int i = 0; i < count; ++i)
    view_grid_->addWidget(view_panes_.emplace_back(new ViewPane(workspace_, i)), i / columns, i % columns);
  view_panes_[0]->setFocus();
  sequence_bar_->setVisible(workspace_.document.is_sequence());
  timeline_->setVisible(workspace_.document.is_sequence());
  if (pages_->currentIndex() == 1) return;

  pages_->setCurrentIndex(1);
  if (restoreState(layout_)) return;
  for (QDockWidget* dock : findChildren<QDockWidget*>()) dock->show();
  const auto dock = [this](const char* name) { return findChild<QDockWidget*>(name); };
  dock("Result")->raise();
  resizeDocks({dock("Pose")}, {310}, Qt::Horizontal);
  resizeDocks({dock("CT")}, {height() / 4}, Qt::Vertical);
  resizeDocks({dock("CT"), dock("Geometry"), dock("Convergence")},
              {(width() - 310) * 36 / 100, (width() - 310) * 18 / 100, (width() - 310) * 46 / 100}, Qt::Horizontal);
}

void MainWindow::refresh() {
  const Document& document = workspace_.document;
  setWindowModified(document.is_open() && !workspace_.document.history().isClean());
  for (QWidget* editor : editors_) editor->setEnabled(!workspace_.jobs.is_running());
  enable_actions();
  const std::array hints{
      "Drag moves, Shift turns, Ctrl tilts; so do the arrow keys. Wheel zooms, middle button pans, right button sets "
      "contrast.",
      "Paint over what the match should leave out. Hold Shift to paint it back in.",
      "Click a point in the CT, then the same point in the X-rays. After three or more: Edit > Start from landmarks."};
  const bool is_preview = workspace_.can_edit() && document.is_previewing();
  findChild<QLabel*>("hint")->setText(!document.is_open() ? ""
                                      : is_preview
                                          ? "<b style='color: #e8b339'>The views show another pose than the result.</b>"
                                          : hints[static_cast<int>(workspace_.tool)]);
}

void MainWindow::closeEvent(QCloseEvent* event) {
  if (workspace_.jobs.is_running()) {
    // What the run has found so far is work too, so it is awaited and then asked about.
    workspace_.jobs.stop();
    QTimer::singleShot(50, this, &QWidget::close);
    return event->ignore();
  }
  if (!files_.may_discard()) return event->ignore();
  QSettings().setValue("geometry", saveGeometry());
  if (workspace_.document.is_open()) QSettings().setValue("layout", saveState());
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  event->setAccepted(event->mimeData()->hasUrls() && !workspace_.jobs.is_running());
}

void MainWindow::dropEvent(QDropEvent* event) {
  QStringList paths;
  for (const QUrl& url : event->mimeData()->urls()) {
    if (url.isLocalFile()) paths << url.toLocalFile();
  }
  QTimer::singleShot(0, this, [this, paths] { files_.open_paths(paths); });
}

}  // namespace rayfit::gui
