#pragma once

#include "gui/forms/case_dialog.h"

namespace rayfit::gui {

/// Opening and saving, with the questions that go with them.
class FileCommands {
 public:
  FileCommands(Workspace& workspace, QWidget& window) : workspace_(workspace), window_(window) {}

  /// A case, result or trial is opened. Anything else goes into a new case or, if the user chooses, the open one.
  void open_paths(const QStringList& paths);
  void choose_and_open();
  void open_sample(Sample sample = Sample::c_arm);
  void new_case(const QStringList& paths = {});
  void edit_case(Page page, const QStringList& paths = {});
  void import_track();
  /// Returns whether the work of a window that crashed is being opened.
  bool offer_recovery();

  bool save_case(bool asks_name);
  void save_result();
  void export_finding();
  void export_track();
  void export_figure();
  void save_screenshot();

  /// Asks about unsaved work, and returns whether to go on.
  bool may_discard();

  static QStringList recent_files();

 private:
  void open_file(const QString& file);
  void set_file(const QString& file);
  /// Empty if the user cancels.
  [[nodiscard]] QString ask_name(const QString& title, const QString& ending, const QString& filters) const;
  /// Where exports go unless the user says otherwise: beside the case, or else in the working folder.
  [[nodiscard]] Path stem() const;
  /// Where this case's last export of that kind went, or else `usual`.
  [[nodiscard]] Path remembered(const char* kind, const Path& usual) const;
  void remember(const char* kind, const Path& place);
  void write(const ResultExports& exports);

  Workspace& workspace_;
  QWidget& window_;
  QString file_;         ///< empty until the case has a file of its own
  Path own_result_;      ///< the one that saving this case has written, and may replace unasked
  QVariantMap exports_;  ///< see `remembered`
};

}  // namespace rayfit::gui
