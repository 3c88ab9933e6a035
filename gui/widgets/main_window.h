#pragma once

#include <QMainWindow>

#include "gui/widgets/file_commands.h"

class QActionGroup;
class QGridLayout;
class QSplitter;
class QStackedWidget;
class QTabWidget;

namespace rayfit::gui {

class CaseList;
class CtPane;
class PlotPane;
class RoomPane;
class Timeline;
class ViewPane;

/// Lays the panes out, and keeps them in step with the workspace. Its menus are made in menus.cpp.
class MainWindow : public QMainWindow {
 public:
  explicit MainWindow(const std::string& device);
  MainWindow(const MainWindow&) = delete;
  MainWindow& operator=(const MainWindow&) = delete;
  ~MainWindow() override;

  [[nodiscard]] Workspace& workspace() { return workspace_; }
  [[nodiscard]] FileCommands& files() { return files_; }

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  enum class Needs { nothing, rest, document, finding, sequence, track, anything_found, hand_pose, undo, redo, run };

  QWidget* make_panes();
  void make_docks();
  void make_status_bar();
  void lay_out_views();
  /// Shows the panes that the case has a use for, and that the user has not switched off.
  void share_room();
  void show_layout();
  /// Hides what the open case has no use for.
  void suit_the_job();
  void refresh();
  [[nodiscard]] QString hint() const;

  QAction* add(QMenu* menu, const QString& text, const QKeySequence& keys, const QString& tip, Needs needs,
               const std::function<void()>& work);
  void make_file_menu();
  void make_edit_menu();
  void make_view_menu();
  void make_run_menu();
  void make_track_menu();
  void make_treatment_menu();
  void make_help_menu();
  void fill_tool_bars();
  [[nodiscard]] bool is_met(Needs needs);
  void enable_actions();

  Workspace workspace_;
  FileCommands files_{workspace_, *this};
  QStackedWidget* pages_ = nullptr;
  QGridLayout* view_grid_ = nullptr;
  std::vector<ViewPane*> view_panes_;
  QSplitter* splitter_ = nullptr;
  QSplitter* upper_ = nullptr;
  QSplitter* lower_ = nullptr;
  QTabWidget* lower_tabs_ = nullptr;
  CtPane* ct_ = nullptr;
  RoomPane* room_ = nullptr;
  CaseList* case_list_ = nullptr;
  PlotPane* plot_ = nullptr;
  Timeline* timeline_ = nullptr;
  QToolBar* tool_bar_ = nullptr;
  QToolBar* sequence_bar_ = nullptr;
  QActionGroup* modes_ = nullptr;
  std::vector<QWidget*> editors_;
  QByteArray layout_;
  std::vector<std::pair<QAction*, Needs>> actions_;
};

}  // namespace rayfit::gui
