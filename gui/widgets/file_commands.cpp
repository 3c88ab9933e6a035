#include "gui/widgets/file_commands.h"

#include <QBuffer>
#include <QFileDialog>
#include <QMessageBox>
#include <QSettings>

#include "core/case/case_file.h"
#include "core/io/output.h"
#include "core/io/sample.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {

QStringList FileCommands::recent_files() { return QSettings().value("recent").toStringList(); }

void FileCommands::set_file(const QString& file) {
  constexpr int kMostRecent = 8;
  file_ = file;
  window_.setWindowTitle((file.isEmpty() ? "Unsaved case" : QFileInfo(file).fileName()) + "[*] – rayfit");
  if (file.isEmpty()) return;
  QStringList recent = QStringList(QFileInfo(file).absoluteFilePath()) + recent_files();
  recent.removeDuplicates();
  QSettings().setValue("recent", recent.mid(0, kMostRecent));
}

bool FileCommands::may_discard() {
  if (!workspace_.document.is_open() || workspace_.document.history().isClean()) return true;
  const auto answer = QMessageBox::question(&window_, "Unsaved work", "Save the changes to this case?",
                                            QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel);
  return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save_case(false));
}

void FileCommands::open_paths(const QStringList& paths) {
  if (paths.isEmpty() || workspace_.jobs.is_running()) return;
  const std::string extension = extension_of(paths[0].toStdString());
  extension == ".json" || extension == ".cfg" ? open_file(paths[0]) : new_case(paths);
}

void FileCommands::choose_and_open() {
  const QString file = QFileDialog::getOpenFileName(&window_, "Open", QFileInfo(recent_files().value(0)).path(),
                                                    "Cases, results and Autoscoper trials (*.json *.cfg)");
  if (!file.isEmpty()) open_file(file);
}

void FileCommands::open_file(const QString& name) {
  if (!may_discard()) return;
  workspace_.attempt([&] {
    const Path file = name.toStdString();
    Case input = read_case(file);
    const bool is_result = extension_of(file) == ".json" && read_json(file).contains("rayfit_result");
    for (int i = 0; is_result && i < std::ssize(input.objects); ++i)
      input.objects[i].start_at(PoseFile{.file = Source::named_in(input.folder(), file.filename()), .object = i});
    // Saving must not write a case over a result or a trial.
    const bool is_case = !is_result && extension_of(file) == ".json";
    workspace_.jobs.open(input, [this, name, is_case] { set_file(is_case ? name : ""); });
  });
}

void FileCommands::open_sample() {
  if (may_discard())
    workspace_.attempt([&] { workspace_.jobs.open(read_case(sample_case()), [this] { set_file(""); }); });
}

void FileCommands::new_case(const QStringList& paths) {
  if (!may_discard()) return;
  delete dialog_;
  dialog_ = new CaseDialog(&window_);
  dialog_->add_paths(paths);
  run_case_dialog();
}

void FileCommands::run_case_dialog() {
  const auto on_read = [this] {
    set_file("");
    workspace_.document.history().resetClean();
  };
  const auto again = [this] { QTimer::singleShot(0, &window_, [this] { run_case_dialog(); }); };
  if (dialog_->exec() == QDialog::Accepted &&
      !workspace_.attempt([&] { workspace_.jobs.open(dialog_->to_case(), on_read, again); }))
    again();
}

bool FileCommands::offer_recovery() {
  const Path file = workspace_.storage.find_abandoned();
  if (file.empty()) return false;
  const auto answer = QMessageBox::question(&window_, "Recover", "rayfit ended with unsaved work. Open it again?",
                                            QMessageBox::Open | QMessageBox::Discard | QMessageBox::Cancel);
  const auto forget = [file] {
    std::error_code ignored;
    std::filesystem::remove(file, ignored);
  };
  if (answer == QMessageBox::Discard) forget();
  return answer == QMessageBox::Open && workspace_.attempt([&] {
    workspace_.jobs.open(read_case(file), [this, forget] {
      set_file("");
      workspace_.document.history().resetClean();
      forget();
    });
  });
}

QString FileCommands::ask_name(const QString& title, const QString& ending, const QString& filters) const {
  const QFileInfo known(file_.isEmpty() ? "case" : file_);
  QFileDialog dialog(&window_, title, known.dir().filePath(known.completeBaseName() + ending), filters);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(QFileInfo(ending).suffix());
  return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().value(0) : "";
}

bool FileCommands::save_case(bool asks_name) {
  const QString file = asks_name || file_.isEmpty() ? ask_name("Save the case", ".json", "Case (*.json)") : file_;
  return !file.isEmpty() && workspace_.attempt([&] {
    workspace_.storage.save_case(file.toStdString());
    set_file(file);
  });
}

void FileCommands::export_to(const QString& file, Exports exports) {
  if (file.isEmpty()) return;
  workspace_.attempt([&] {
    const Case& input = workspace_.document.finding()->input;
    check_outputs({file.toStdString()}, {input.file, file_.toStdString()});
    const bool holds_case = !exports.result.empty();
    workspace_.jobs.write(exports, holds_case ? workspace_.storage.moved_beside(input, exports.result) : input,
                          [this, holds_case] {
                            if (holds_case && !workspace_.document.is_sequence())
                              workspace_.document.history().setClean();
                          });
  });
}

void FileCommands::save_result() {
  const QString file = ask_name("Save the result", ".result.json", "Result (*.json)");
  export_to(file, {.result = file.toStdString()});
}

void FileCommands::export_poses() {
  const QString file =
      ask_name("Export the poses", ".tfm", "ITK transform, Autoscoper track or table (*.tfm *.tra *.csv)");
  export_to(file, {.poses = {file.toStdString()}});
}

void FileCommands::export_report() {
  const QString file = ask_name("Export a report", ".html", "Report (*.html)");
  export_to(file, {.report = file.toStdString()});
}

void FileCommands::save_screenshot() {
  const QPixmap picture = window_.grab();
  const QString file = ask_name("Save a screenshot", ".png", "Picture (*.png)");
  if (file.isEmpty()) return;
  workspace_.attempt([&] {
    const Document& document = workspace_.document;
    check_outputs({file.toStdString()}, input_files(document.state().input));
    QBuffer png;
    picture.save(&png, "PNG");
    write_file(file.toStdString(), png.data().toStdString());
  });
}

}  // namespace rayfit::gui
