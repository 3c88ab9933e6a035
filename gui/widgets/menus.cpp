#include <QAbstractSpinBox>
#include <QActionGroup>
#include <QApplication>
#include <QDockWidget>
#include <QMenuBar>
#include <QMessageBox>

#include <QStatusBar>
#include <QToolBar>
#include <QToolButton>

#include "gui/forms/treatment_dialog.h"
#include "gui/live/live_window.h"
#include "gui/panes/ct_pane.h"
#include "gui/panes/plot_pane.h"
#include "gui/panes/room_pane.h"
#include "gui/panes/timeline.h"
#include "gui/panes/view_pane.h"
#include "gui/widgets/case_list.h"
#include "gui/widgets/help.h"
#include "gui/widgets/icons.h"
#include "gui/widgets/main_window.h"
#include "gui/widgets/welcome_page.h"

namespace rayfit::gui {

QAction* MainWindow::add(QMenu* menu, const QString& text, const QKeySequence& keys, const QString& tip, Needs needs,
                         const std::function<void()>& work) {
  QAction* action = menu->addAction(text);
  action->setObjectName(QString(text).remove('&').remove("…"));
  action->setIcon(icon_for(action->objectName()));
  action->setIconVisibleInMenu(false);
  action->setShortcut(keys);
  action->setToolTip(keys.isEmpty() ? tip : QString("%1 (%2)").arg(tip, keys.toString()));
  action->setStatusTip(tip);
  connect(action, &QAction::triggered, this, [this, work] {
    // A number that has been typed counts, with or without Enter.
    if (auto* box = qobject_cast<QAbstractSpinBox*>(focusWidget())) box->interpretText();
    workspace_.attempt(work);
  });
  actions_.emplace_back(action, needs);
  return action;
}

bool MainWindow::is_met(Needs needs) {
  Document& document = workspace_.document;
  if (needs == Needs::nothing) return true;
  if (workspace_.jobs.is_running() || needs == Needs::run) return workspace_.jobs.is_running() && needs == Needs::run;
  if (!document.is_open()) return needs == Needs::rest;
  const bool has_track = document.is_sequence() && !document.state().track->empty();
  switch (needs) {
    case Needs::finding:
      return document.finding() != nullptr;
    case Needs::sequence:
      return document.is_sequence();
    case Needs::track:
      return has_track;
    case Needs::anything_found:
      return has_track || document.finding() != nullptr;
    case Needs::hand_pose:
      return document.can_accept_by_hand();
    case Needs::undo:
      return document.history().canUndo();
    case Needs::redo:
      return document.history().canRedo();
    default:
      return true;
  }
}

void MainWindow::enable_actions() {
  for (const auto& [action, needs] : actions_) action->setEnabled(is_met(needs));
  findChild<QAction*>("Play")->setChecked(timeline_->is_playing());
  tool_bar_->setVisible(workspace_.document.is_open());
}

void MainWindow::fill_tool_bars() {
  const auto add_group = [this](QToolBar* bar, const QStringList& names) {
    if (!bar->actions().isEmpty()) bar->addSeparator();
    for (const QString& name : names) {
      // A button of its own can be hidden, and leave its action in the menu.
      auto* button = new QToolButton;
      button->setDefaultAction(findChild<QAction*>(name));
      button->setObjectName(name == "Register" ? "primary" : "");
      button->setAutoRaise(true);
      button->setFocusPolicy(Qt::NoFocus);
      button->setIconSize({18, 18});
      button->setToolButtonStyle(bar == tool_bar_ ? Qt::ToolButtonTextUnderIcon : Qt::ToolButtonTextBesideIcon);
      bar->addWidget(button)->setData(name);
    }
  };
  add_group(tool_bar_, {"Open", "Edit case", "Export", "Figure"});
  add_group(tool_bar_, {"Register", "Find", "Stop", "Accept by hand"});
  add_group(tool_bar_, {"Move", "Mask", "Landmarks", "Needle"});
  add_group(tool_bar_, {});
  auto* modes = new QComboBox;
  modes->setFocusPolicy(Qt::NoFocus);
  modes->setToolTip("What is drawn over the X-rays (1 to 7)");
  for (QAction* mode : modes_->actions()) {
    modes->addItem(mode->text());
    connect(mode, &QAction::triggered, modes, [modes, mode] { modes->setCurrentText(mode->text()); });
  }
  modes->setCurrentText(modes_->checkedAction()->text());
  connect(modes, &QComboBox::activated, this, [this](int index) { modes_->actions()[index]->trigger(); });
  tool_bar_->addWidget(modes);
  add_group(tool_bar_, {"Contours", "Points", "Residual", "Joints"});
  add_group(tool_bar_, {"X-rays only", "CT only"});

  add_group(sequence_bar_, {"Play", "Previous frame", "Next frame", "Next doubtful"});
  add_group(sequence_bar_, {"Track", "Track backward", "Track forward"});
  add_group(sequence_bar_, {"Key frame", "Re-track from here"});
  for (const auto& [name, text] : {std::pair{"Accept by hand", "Accept"},
                                   {"Previous frame", "Previous"},
                                   {"Next frame", "Next"},
                                   {"Track backward", "Backward"},
                                   {"Track forward", "Forward"},
                                   {"Re-track from here", "Re-track"}})
    findChild<QAction*>(name)->setIconText(text);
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
  QMenu* samples = menu->addMenu("Open a sa&mple");
  for (const SampleEntry& entry : kSamples)
    add(samples, entry.name, {}, entry.what, Needs::rest, [this, &entry] { files_.open_sample(entry.sample); });
  menu->addSeparator();
  add(menu, "&Save case", QKeySequence::Save, "Save the case, and a sequence's track beside it", Needs::document,
      [this] { files_.save_case(false); });
  add(menu, "Save case &as…", QKeySequence::SaveAs, "Save the case under another name", Needs::document,
      [this] { files_.save_case(true); });
  add(menu, "Save res&ult…", Qt::CTRL | Qt::SHIFT | Qt::Key_E, "Save the poses and verdicts, with their case",
      Needs::finding, [this] { files_.save_result(); });
  menu->addSeparator();
  add(menu, "&Import a track…", Qt::CTRL | Qt::Key_I, "Poses from rayfit, Autoscoper or JointTrack", Needs::sequence,
      [this] { files_.import_track(); });
  add(menu, "&Export…", Qt::CTRL | Qt::Key_E, "Write a report, transforms and images, or a track's files",
      Needs::anything_found, [this] { is_met(Needs::track) ? files_.export_track() : files_.export_finding(); });
  add(menu, "Export this &frame…", {}, "Write a report, transforms and images of the frame on show", Needs::finding,
      [this] { files_.export_finding(); });
  add(menu, "Fi&gure…", Qt::CTRL | Qt::Key_G, "Draw curves of this track, and of others beside it, as SVG",
      Needs::track, [this] { files_.export_figure(); });
  add(menu, "Save s&creenshot…", {}, "The window as an image, without the patient's name", Needs::document,
      [this] { files_.save_screenshot(); });
  menu->addSeparator();
  add(menu, "&Quit", QKeySequence::Quit, "Close the window", Needs::nothing, [this] { close(); });
}

void MainWindow::make_edit_menu() {
  QMenu* menu = menuBar()->addMenu("&Edit");
  Document* document = &workspace_.document;
  add(menu, "&Undo", QKeySequence::Undo, "Undo the last change", Needs::undo,
      [document] { document->history().undo(); });
  add(menu, "&Redo", QKeySequence::Redo, "Make it again", Needs::redo, [document] { document->history().redo(); });
  menu->addSeparator();
  add(menu, "&Edit case…", Qt::CTRL | Qt::Key_D, "Add, remove or change objects, X-rays, joints and the plan",
      Needs::document, [this] { files_.edit_case(case_list_->current_page()); });
  add(menu, "&Accept by hand", Qt::Key_A, "Keep this pose as your own, marked as such", Needs::hand_pose,
      [document] { document->accept_by_hand(); });
  menu->addSeparator();
  auto* tools = new QActionGroup(this);
  const auto add_tool = [&](Tool tool, const QString& text, Qt::Key key, const QString& tip) {
    QAction* action = tools->addAction(add(menu, text, key, tip, Needs::nothing, [this, tool] {
      workspace_.tool = tool;
      refresh();
    }));
    action->setCheckable(true);
    action->setChecked(tool == workspace_.tool);
  };
  add_tool(Tool::move, "Move", Qt::Key_V, "Drag the object in any view");
  add_tool(Tool::mask, "Mask", Qt::Key_M, "Paint what the match should leave out");
  add_tool(Tool::landmark, "Landmarks", Qt::Key_L, "Click matching points in the CT and the X-rays");
  add_tool(Tool::needle, "Needle", Qt::Key_P, "Click a thing in two X-rays, and see it in the CT");
  menu->addSeparator();
  add(menu, "Initial pose from &landmarks", Qt::CTRL | Qt::Key_L, "Move the object onto its landmarks", Needs::document,
      [document] { document->pose_from_picks(); });
  add(menu, "Clear clicks", {}, "Forget the landmarks and the needle", Needs::document,
      [document] { document->clear_picks(); });
  add(menu, "Clear masks", {}, "Match the whole of every X-ray", Needs::document, [document] {
    document->history().beginMacro("clear masks");
    for (int view = 0; view < std::ssize(document->scene().views); ++view) document->set_mask(view, {});
    document->history().endMacro();
  });
}

void MainWindow::make_view_menu() {
  QMenu* menu = menuBar()->addMenu("&View");
  const auto change_look = [this](const std::function<void(Display::Look&)>& change) {
    Display::Look look = workspace_.display.look();
    change(look);
    workspace_.display.set_look(look);
    ct_->update();
  };
  modes_ = new QActionGroup(this);
  const std::array names{"X-ray", "DRR", "Blend", "Edges", "Checkerboard", "Difference", "Metric"};
  const std::array tips{"The X-ray alone",
                        "The CT's simulated X-ray",
                        "The bone in colour, over the X-ray",
                        "The bone's edges over the X-ray",
                        "Squares of X-ray and DRR in turn",
                        "What the DRR leaves unexplained",
                        "What the metric sees: the X-ray's edges in blue, the DRR's in orange, white where both are"};
  for (int i = 0; i < std::ssize(names); ++i) {
    QAction* action = modes_->addAction(add(menu, names[i], Qt::Key_1 + i, tips[i], Needs::nothing, [change_look, i] {
      change_look([i](Display::Look& look) { look.mode = static_cast<Mode>(i); });
    }));
    action->setCheckable(true);
    action->setChecked(static_cast<Mode>(i) == workspace_.display.look().mode);
  }
  menu->addSeparator();
  const auto add_switch = [&](const QString& text, const QString& tip, bool Display::Look::*shows) {
    QAction* action = add(menu, text, {}, tip, Needs::nothing, [change_look, shows] {
      change_look([shows](Display::Look& look) { look.*shows = !(look.*shows); });
    });
    action->setCheckable(true);
    action->setChecked(workspace_.display.look().*shows);
  };
  add_switch("Contours", "The plan's structures and isocentre", &Display::Look::shows_contours);
  add_switch("Points", "The objects' points and paths", &Display::Look::shows_points);
  add_switch("Residual", "In red, where a rigid pose does not fit", &Display::Look::shows_non_rigid_residual);
  add_switch("Joints", "In 3D, the anatomical frames and how far the surfaces are apart", &Display::Look::shows_joints);
  menu->addSeparator();
  auto* rooms = new QActionGroup(this);
  rooms->setExclusionPolicy(QActionGroup::ExclusionPolicy::ExclusiveOptional);
  const auto give_room = [this] { share_room(); };
  rooms->addAction(add(menu, "X-rays only", Qt::Key_X, "Give the X-rays all the room", Needs::nothing, give_room))
      ->setCheckable(true);
  rooms
      ->addAction(
          add(menu, "CT only", Qt::Key_C, "Give the CT and the 3D view all the room", Needs::nothing, give_room))
      ->setCheckable(true);
  add(menu, "&Reset zoom and contrast", Qt::Key_0, "Show each image whole", Needs::nothing, [this] {
    std::ranges::for_each(view_panes_, &ViewPane::reset_view);
    ct_->reset_view();
    room_->reset_view();
    workspace_.zoomed = {};
    update();
  });
  menu->addSeparator();
  for (const QDockWidget* dock : findChildren<QDockWidget*>()) menu->addAction(dock->toggleViewAction());
}

void MainWindow::make_run_menu() {
  QMenu* menu = menuBar()->addMenu("&Run");
  Jobs* jobs = &workspace_.jobs;
  Document* document = &workspace_.document;
  add(menu, "&Register", Qt::Key_F5, "Refine the chosen objects' poses", Needs::document, [jobs, document] {
    document->preview({});
    jobs->register_poses(false);
  });
  add(menu, "&Find", Qt::Key_F6, "Search everywhere for the chosen objects, with no initial pose", Needs::document,
      [jobs] { jobs->register_poses(true); });
  add(menu, "&Stop", Qt::Key_Escape, "Stop, and keep what has been found", Needs::run, [jobs] { jobs->stop(); });
  add(menu, "Re&play", Qt::Key_F7, "Watch the last registration slowly", Needs::finding, [this] { plot_->replay(); });
}

void MainWindow::make_track_menu() {
  QMenu* menu = menuBar()->addMenu("&Track");
  Document* document = &workspace_.document;
  const auto add_run = [&](const QString& text, const QKeySequence& keys, const QString& tip, Needs needs,
                           Tracking kind) {
    add(menu, text, keys, tip, needs, [this, kind] { workspace_.jobs.track(kind); });
  };
  add_run("&Track", Qt::Key_F8, "The chosen objects through the whole trial, from their key frames", Needs::sequence,
          Tracking::whole);
  add_run("Track &backward", Qt::SHIFT | Qt::Key_F9, "From this frame to the first", Needs::sequence,
          Tracking::backward);
  add_run("Track &forward", Qt::Key_F9, "From this frame to the last", Needs::sequence, Tracking::forward);
  add_run("Re-track fro&m here", Qt::SHIFT | Qt::Key_F8,
          "Both ways from this frame, until the track agrees with what it was", Needs::track, Tracking::re_track);
  add(menu, "&Key frame", Qt::Key_K, "Set or remove the selected object's key here; tracking starts afresh from a key",
      Needs::sequence, [document] { document->toggle_key(); });
  menu->addSeparator();
  add(menu, "&Play", Qt::Key_Space, "Play or pause", Needs::sequence, [this] {
    timeline_->set_playing(!timeline_->is_playing());
  })->setCheckable(true);
  add(menu, "Previous frame", Qt::Key_Comma, "Show the frame before", Needs::sequence,
      [document] { document->show_frame(document->wanted_frame() - 1); });
  add(menu, "Next frame", Qt::Key_Period, "Show the frame after", Needs::sequence,
      [document] { document->show_frame(document->wanted_frame() + 1); });
  add(menu, "Next &doubtful", Qt::Key_N, "Jump to the next frame that is not trusted", Needs::track, [this, document] {
    const std::optional<int> frame = timeline_->next_doubtful();
    frame ? document->show_frame(*frame) : statusBar()->showMessage("No tracked frame is doubtful or lost.", 3000);
  });
  menu->addSeparator();
  add(menu, "Follow a &stream…", {}, "X-rays that come over OpenIGTLink or into a folder, or a replay", Needs::nothing,
      [this, document] {
        auto* window =
            new LiveWindow(document->is_open() ? std::optional(document->with_present_poses()) : std::nullopt,
                           workspace_.jobs.device_name(), this);
        window->setAttribute(Qt::WA_DeleteOnClose);
        window->show();
      });
}

void MainWindow::make_treatment_menu() {
  QMenu* menu = menuBar()->addMenu("Treat&ment");
  const auto add_job = [&](const QString& text, const QString& tip, TreatmentDialog::Job job) {
    add(menu, text, {}, tip, Needs::nothing, [this, job] {
      auto* dialog = new TreatmentDialog(job, workspace_.jobs.device_name(), this);
      dialog->setAttribute(Qt::WA_DeleteOnClose);
      dialog->show();
    });
  };
  add_job("&Motion during a fraction…", "Follow the target through an arc's images", TreatmentDialog::Job::motion);
  add_job("Check many &days…", "Every set-up in an export, with the mean, the deviation and the drift",
          TreatmentDialog::Job::days);
  add_job("&Commissioning…", "The couch and the imager against TG-142", TreatmentDialog::Job::commissioning);
}

void MainWindow::make_help_menu() {
  QMenu* menu = menuBar()->addMenu("&Help");
  add(menu, "&Manual", Qt::Key_F1, "Open the manual", Needs::nothing, [this] { show_manual(this); });
  add(menu, "Mouse and &keys", Qt::SHIFT | Qt::Key_F1, "List what each does", Needs::nothing, [this] {
    QList<QAction*> all;
    for (const auto& [action, needs] : actions_) all << action;
    show_keys(all, this);
  });
  add(menu, "&About rayfit", {}, "Version and licence", Needs::nothing, [this] {
    QMessageBox::about(this, "About rayfit",
                       "rayfit " + QApplication::applicationVersion() +
                           " finds the pose of a CT from X-rays.\nIt is research software, not a medical "
                           "device.\n\nApache License 2.0. It uses Qt under the LGPL 3.0.");
  });
}

}  // namespace rayfit::gui
