#include "gui/widgets/main_window.h"

#include <QCloseEvent>
#include <QDockWidget>
#include <QLabel>
#include <QMessageBox>
#include <QMimeData>
#include <QProgressBar>

#include <QScreen>
#include <QSettings>
#include <QSplitter>
#include <QStackedWidget>
#include <QStatusBar>
#include <QToolBar>

#include "gui/panes/ct_pane.h"
#include "gui/panes/curve_pane.h"
#include "gui/panes/plot_pane.h"
#include "gui/panes/room_pane.h"
#include "gui/panes/timeline.h"
#include "gui/panes/view_pane.h"
#include "gui/widgets/banner.h"
#include "gui/widgets/case_list.h"
#include "gui/widgets/pose_panel.h"
#include "gui/widgets/result_panel.h"
#include "gui/widgets/settings_panel.h"
#include "gui/widgets/welcome_page.h"

namespace rayfit::gui {
namespace {

constexpr int kLayoutVersion = 2;

}  // namespace

MainWindow::MainWindow(const std::string& device)
    : workspace_(device),
      pages_(new QStackedWidget),
      view_grid_(new QGridLayout),
      splitter_(new QSplitter(Qt::Vertical)),
      upper_(new QSplitter),
      lower_(new QSplitter),
      lower_tabs_(new QTabWidget),
      ct_(new CtPane(workspace_)),
      room_(new RoomPane(workspace_)),
      case_list_(new CaseList(workspace_, [this](Page page) { files_.edit_case(page); })),
      plot_(new PlotPane(workspace_)),
      timeline_(new Timeline(workspace_)),
      tool_bar_(addToolBar("Tools")),
      sequence_bar_(new QToolBar) {
  setWindowTitle("rayfit[*]");
  setAcceptDrops(true);
  resize(QSize(1360, 860).boundedTo(screen()->availableSize() - QSize(6, 38)));  // less a title bar
  tool_bar_->setObjectName("tools");
  tool_bar_->setMovable(false);

  pages_->addWidget(editors_.emplace_back(make_welcome_page(files_)));
  pages_->addWidget(make_panes());
  setCentralWidget(pages_);
  make_docks();
  make_status_bar();
  make_file_menu();
  make_edit_menu();
  make_view_menu();
  make_run_menu();
  make_track_menu();
  make_treatment_menu();
  make_help_menu();
  fill_tool_bars();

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
  connect(&workspace_.jobs, &Jobs::told, this, [this](const QString& news) { statusBar()->showMessage(news, 15'000); });
  connect(&workspace_.document, &Document::rearranged, this, &MainWindow::lay_out_views);
  connect(&workspace_.document, &Document::opened, this, [this] {
    std::ranges::for_each(view_panes_, &ViewPane::reset_view);
    show_layout();
    view_panes_[0]->setFocus();
  });
  connect(&workspace_.document, &Document::changed, this, &MainWindow::refresh);
  connect(&workspace_.document.history(), &QUndoStack::indexChanged, this, &MainWindow::refresh);
  connect(&workspace_.document.history(), &QUndoStack::cleanChanged, this, &MainWindow::refresh);
  refresh();
}

// The widgets outlive the workspace, and must hear no more of it.
MainWindow::~MainWindow() { workspace_.document.history().disconnect(); }

QWidget* MainWindow::make_panes() {
  auto* xrays = new QWidget;
  xrays->setLayout(view_grid_);
  view_grid_->setContentsMargins(0, 0, 0, 0);
  view_grid_->setSpacing(2);
  lower_tabs_->setObjectName("lower");
  lower_tabs_->setDocumentMode(true);

  lower_tabs_->addTab(ct_, "CT");
  lower_tabs_->addTab(new CurvePane(workspace_), "Curves");
  upper_->addWidget(xrays);
  lower_->addWidget(lower_tabs_);
  lower_->addWidget(room_);
  lower_->setSizes({3000, 1100});
  splitter_->addWidget(upper_);
  splitter_->addWidget(lower_);
  splitter_->setChildrenCollapsible(false);

  auto* panes = new QWidget;
  auto* column = new QVBoxLayout(panes);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(new Banner(workspace_));
  column->addWidget(splitter_, 1);
  column->addWidget(timeline_);
  column->addWidget(sequence_bar_);
  return panes;
}

void MainWindow::make_docks() {
  const auto dock = [this](const QString& title, QWidget* content) {
    auto* made = new QDockWidget(title, this);
    made->setObjectName(title);
    made->setWidget(content);
    made->setFeatures(QDockWidget::DockWidgetMovable | QDockWidget::DockWidgetClosable);
    addDockWidget(Qt::RightDockWidgetArea, made);
    return made;
  };
  dock("Case", case_list_);
  QDockWidget* result = dock("Result", new ResultPanel(workspace_));
  dock("Convergence", plot_);
  tabifyDockWidget(result, dock("Pose", editors_.emplace_back(new PosePanel(workspace_))));
  tabifyDockWidget(result, dock("Settings", editors_.emplace_back(make_settings_panel(workspace_))));
}

void MainWindow::make_status_bar() {
  auto* hint = new QLabel;
  auto* bar = new QProgressBar;
  auto* state = new QLabel;
  hint->setObjectName("hint");
  hint->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  bar->setFixedSize(160, 16);
  state->setTextFormat(Qt::PlainText);
  statusBar()->addWidget(hint, 1);
  statusBar()->addPermanentWidget(bar);
  statusBar()->addPermanentWidget(state);
  connect(&workspace_.jobs, &Jobs::progressed, this, [this, bar, state] {
    const Jobs& jobs = workspace_.jobs;
    // Its animation would cost the engine time, so it gives way to the plot.
    bar->setVisible(!jobs.activity().isEmpty() && jobs.live_steps().empty());
    bar->setMaximum(jobs.share_done() ? 100 : 0);
    if (jobs.share_done()) bar->setValue(static_cast<int>(100 * jobs.share_done().value()));
    const QString stage = jobs.live_steps().empty() ? "" : ": " + text_of(jobs.live_steps().back().stage);
    state->setText(jobs.activity().isEmpty() ? jobs.hardware() : jobs.activity() + stage + "…");
  });
}

void MainWindow::lay_out_views() {
  const Document& document = workspace_.document;
  const auto count = static_cast<int>(document.scene().views.size());
  if (count != std::ssize(view_panes_)) {
    qDeleteAll(std::exchange(view_panes_, {}));
    const int columns = count <= 3 ? count : static_cast<int>(std::ceil(std::sqrt(count)));
    for (int i = 0; i < count; ++i)
      view_grid_->addWidget(view_panes_.emplace_back(new ViewPane(workspace_, i)), i / columns, i % columns);
  }
  const bool was_sequence = sequence_bar_->isVisibleTo(this) && pages_->currentIndex() == 1;
  const auto is_mesh = [](const Object& object) { return object.volume->material.has_value(); };
  const bool has_ct = !std::ranges::all_of(document.scene().objects, is_mesh);
  sequence_bar_->setVisible(document.is_sequence());
  timeline_->setVisible(document.is_sequence());
  lower_tabs_->setTabVisible(0, has_ct);
  lower_tabs_->setTabVisible(1, document.is_sequence());
  lower_tabs_->tabBar()->setVisible(has_ct && document.is_sequence());

  if (!was_sequence || !document.is_sequence() || !has_ct) lower_tabs_->setCurrentIndex(document.is_sequence() ? 1 : 0);
  // The curves line up with the timeline, so they need the whole width.
  if (QSplitter* row = has_ct && !document.is_sequence() ? lower_ : upper_; room_->parentWidget() != row) {
    row->addWidget(room_);
    row->setSizes({3000, 1100});
  }
  share_room();
}

void MainWindow::share_room() {
  const bool is_xrays_only = findChild<QAction*>("X-rays only")->isChecked();
  const bool is_ct_only = findChild<QAction*>("CT only")->isChecked();
  const bool has_ct = lower_tabs_->isTabVisible(0);
  upper_->widget(0)->setHidden(is_ct_only);
  room_->setHidden(is_xrays_only);
  upper_->setHidden(is_ct_only && room_->parentWidget() != upper_);
  lower_->setVisible(!is_xrays_only && (has_ct || (lower_tabs_->isTabVisible(1) && !is_ct_only)));
  if (is_ct_only && has_ct) lower_tabs_->setCurrentIndex(0);
}

void MainWindow::suit_the_job() {
  const Document& document = workspace_.document;
  const LoadedCase& loaded = document.contents()->loaded;
  const auto any_object = [&](const auto& has) { return std::ranges::any_of(loaded.scene.objects, has); };
  const bool has_ct = any_object([](const Object& object) { return !object.volume->material; });
  const std::map<QString, bool> uses{{"Needle", has_ct && !document.is_sequence() && !loaded.plan},
                                     {"Landmarks", has_ct && !loaded.plan},
                                     {"Contours", loaded.plan || !loaded.structures.empty()},
                                     {"Points", any_object([](const Object& one) {
                                        return !one.points.empty() || !one.screws.empty() || !one.markers.all.empty() ||
                                               one.is_labelled;
                                      })},
                                     {"Residual", has_ct && !document.is_sequence()},
                                     {"Joints", !loaded.joints.empty()},
                                     {"Figure", document.is_sequence()}};
  // The menus keep them all.
  for (QAction* place : tool_bar_->actions()) {
    if (const auto use = uses.find(place->data().toString()); use != uses.end()) place->setVisible(use->second);
  }
  findChild<QAction*>("CT only")->setIconText(has_ct ? "CT only" : "3D only");
}

void MainWindow::show_layout() {
  if (pages_->currentIndex() == 1) return;
  pages_->setCurrentIndex(1);
  splitter_->setSizes({6600, 3400});
  if (restoreState(layout_, kLayoutVersion)) return;
  for (QDockWidget* dock : findChildren<QDockWidget*>()) dock->show();
  const auto dock = [this](const char* name) { return findChild<QDockWidget*>(name); };
  dock("Result")->raise();
  resizeDocks({dock("Case")}, {std::max(320, width() / 5)}, Qt::Horizontal);
  resizeDocks({dock("Case"), dock("Result"), dock("Convergence")},
              {height() * 17 / 100, height() * 58 / 100, height() * 14 / 100}, Qt::Vertical);
}

QString MainWindow::hint() const {
  const Document& document = workspace_.document;
  if (!document.is_open()) return "";
  if (workspace_.can_edit() && document.is_previewing())
    return "<b style='color: #e8b339'>The views show another pose than the result.</b>";
  const std::array hints{
      "Drag moves, the ring rotates and its knobs tilt. Wheel zooms, middle button pans, right button sets contrast.",
      "Paint over what the match should leave out. Hold Shift to paint it back in.",
      "Click a point in the CT, then the same point in the X-rays. After three or more: Edit > Initial pose from "
      "landmarks.",
      "Click a needle's tip, or anything else, in two X-rays. The CT then shows where it is."};
  return hints[static_cast<int>(workspace_.tool)];
}

void MainWindow::refresh() {
  const Document& document = workspace_.document;
  setWindowModified(document.is_open() && !workspace_.document.history().isClean());
  for (QWidget* editor : editors_) editor->setEnabled(!workspace_.jobs.is_running());
  for (std::size_t i = 0; i < view_panes_.size(); ++i)
    view_panes_[i]->setHidden(document.switches().hidden_views.contains(i));
  enable_actions();
  if (document.is_open()) suit_the_job();
  findChild<QLabel*>("hint")->setText(hint());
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
  if (workspace_.document.is_open()) QSettings().setValue("layout", saveState(kLayoutVersion));
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  event->setAccepted(event->mimeData()->hasUrls() && !workspace_.jobs.is_running());
}

void MainWindow::dropEvent(QDropEvent* event) {
  QTimer::singleShot(0, this, [this, paths = dropped_paths(*event)] { files_.open_paths(paths); });
}

}  // namespace rayfit::gui
