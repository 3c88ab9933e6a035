#include "gui/widgets/file_commands.h"

#include <QBuffer>
#include <QFileDialog>
#include <QMessageBox>
#include <QPushButton>
#include <QSettings>

#include "core/case/case_file.h"
#include "core/io/output.h"

#include "core/base/version.h"
#include "core/workflow/curves/figures.h"
#include "gui/forms/export_dialogs.h"

namespace rayfit::gui {

namespace {

QString exports_key_of(const QString& file) {
  return "exports/" + text_of(hash_bytes(QFileInfo(file).absoluteFilePath().toStdString()));
}

}  // namespace

QStringList FileCommands::recent_files() {
  QStringList files = QSettings().value("recent").toStringList();
  files.removeIf([](const QString& file) { return !QFileInfo::exists(file); });
  return files;
}

Path FileCommands::remembered(const char* kind, const Path& usual) const {
  return exports_.contains(kind) ? Path(exports_[kind].toString().toStdString()) : usual;
}

void FileCommands::remember(const char* kind, const Path& place) {
  exports_[kind] = text_of(absolute(place).lexically_normal().string());
  if (!file_.isEmpty()) QSettings().setValue(exports_key_of(file_), exports_);
}

void FileCommands::set_file(const QString& file) {
  constexpr int kMostRecent = 8;
  if (std::exchange(file_, file) != file) own_result_.clear();
  // Another case's folder may be another patient's.
  exports_ = file.isEmpty() ? QVariantMap() : QSettings().value(exports_key_of(file)).toMap();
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
  const bool is_case = extension == ".cfg" || (extension == ".json" && !paths[0].endsWith(".mrk.json"));
  if (is_case && paths.size() == 1) return open_file(paths[0]);
  if (!workspace_.document.is_open()) return new_case(paths);
  QMessageBox box(QMessageBox::Question, "rayfit", "Do these files belong to the open case?", QMessageBox::Cancel,
                  &window_);
  const QPushButton* add = box.addButton("Add to this case", QMessageBox::AcceptRole);
  const QPushButton* fresh = box.addButton("Start a new case", QMessageBox::AcceptRole);
  box.exec();
  if (box.clickedButton() == add) edit_case({}, paths);
  if (box.clickedButton() == fresh) new_case(paths);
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
    // Saving must not write a case over a result or a trial.
    const bool is_case = extension_of(file) == ".json" && !read_json(file).contains("rayfit_result");
    workspace_.jobs.open(file, [this, name, is_case] { set_file(is_case ? name : ""); });
  });
}

void FileCommands::open_sample(Sample sample) {
  const Path folder =
      Path(QStandardPaths::writableLocation(QStandardPaths::CacheLocation).toStdString()) / "samples" / kVersion;
  if (may_discard()) workspace_.jobs.open(sample, folder, [this] { set_file(""); });
}

void FileCommands::new_case(const QStringList& paths) {
  if (!may_discard()) return;
  CaseDialog dialog(workspace_, Draft(), &window_);
  dialog.add_paths(paths);
  if (dialog.exec() != QDialog::Accepted) return;
  workspace_.document.reset(dialog.draft().input, dialog.contents());
  workspace_.document.history().resetClean();
  set_file("");
}

void FileCommands::edit_case(Page page, const QStringList& paths) {
  CaseDialog dialog(workspace_, Draft(workspace_.document.with_present_poses()), &window_);
  dialog.show_page(page);
  dialog.add_paths(paths);
  if (dialog.exec() == QDialog::Accepted)
    workspace_.attempt([&] { workspace_.document.revise(dialog.draft(), dialog.contents()); });
}

void FileCommands::import_track() {
  const QString file =
      QFileDialog::getOpenFileName(&window_, "Import a track", text_of(stem().parent_path().string()),
                                   "rayfit, Autoscoper or JointTrack (*.csv *.tra *.jts *.jtak *.jtap)");
  if (!file.isEmpty()) workspace_.jobs.import_poses(file.toStdString());
}

bool FileCommands::offer_recovery() {
  const Path file = workspace_.storage.find_abandoned();
  if (file.empty()) return false;
  const auto answer = QMessageBox::question(&window_, "Recover", "rayfit ended with unsaved work. Open it again?",
                                            QMessageBox::Open | QMessageBox::Discard | QMessageBox::Cancel);
  const auto forget = [this, file] { workspace_.attempt([&] { Storage::forget(file); }); };
  if (answer == QMessageBox::Discard) forget();
  return answer == QMessageBox::Open && workspace_.attempt([&] {
    workspace_.jobs.open(file, [this, forget] {
      set_file("");
      workspace_.document.history().resetClean();
      forget();
    });
  });
}

Path FileCommands::stem() const {
  return absolute(file_.isEmpty() ? Path("case") : Path(file_.toStdString()).replace_extension());
}

QString FileCommands::ask_name(const QString& title, const QString& ending, const QString& filters) const {
  QFileDialog dialog(&window_, title, text_of(stem().string()) + ending, filters);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(QFileInfo(ending).suffix());
  return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().value(0) : "";
}

bool FileCommands::save_case(bool asks_name) {
  const QString file = asks_name || file_.isEmpty() ? ask_name("Save the case", ".json", "Case (*.json)") : file_;
  if (file.isEmpty()) return false;
  const Document& document = workspace_.document;
  const Path result = Storage::result_beside(file.toStdString());
  bool has_result = document.finding() != nullptr && !document.is_sequence();
  if (has_result && result != own_result_ && QFileInfo(result).exists())
    has_result = QMessageBox::question(&window_, "Save the case",
                                       text_of(fmt::format("Replace {} as well?", result.filename().string()))) ==
                 QMessageBox::Yes;
  return workspace_.attempt([&] {
    const Warnings warnings = workspace_.storage.save_case(file.toStdString(), file == file_, has_result);
    if (!warnings.empty()) workspace_.jobs.tell("Saved.", warnings);
    set_file(file);
    if (has_result) own_result_ = result;
  });
}

void FileCommands::write(const ResultExports& exports) {
  const Case& input = workspace_.document.state().finding->input;
  const Path& result = exports.files.result;
  std::vector<Path> files = exports.files.files(input);
  if (!exports.location.empty()) files.push_back(exports.location);
  workspace_.jobs.write(exports, result.empty() ? input : workspace_.storage.moved_beside(input, result),
                        file_.toStdString(), [this, holds_case = !result.empty(), files](const Warnings& warnings) {
                          if (holds_case && file_.isEmpty() && !workspace_.document.is_sequence())
                            workspace_.document.history().setClean();
                          const std::string more =
                              files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : "";
                          workspace_.jobs.tell(fmt::format("Wrote {}{}.", files.at(0).string(), more), warnings);
                        });
}

void FileCommands::save_result() {
  const QString file = ask_name("Save the result", ".result.json", "Result (*.json)");
  if (!file.isEmpty()) write({{.result = file.toStdString()}});
}

void FileCommands::export_finding() {
  Path own = remembered("result", stem());
  const std::optional<ResultExports> exports = ask_result_exports(workspace_.document, own, &window_);
  if (!exports) return;
  remember("result", own);
  write(*exports);
}

void FileCommands::export_track() {
  const std::optional<TrackExport> exports = ask_track_exports(
      workspace_.document,
      {remembered("track", stem().string() + "-track"), {.cutoff_hz = workspace_.measurer.cutoff_hz()}}, &window_);
  if (!exports) return;
  remember("track", exports->folder);
  const Case& input = workspace_.document.state().input;
  Case recorded = workspace_.storage.moved_beside(input, record_file(exports->folder));
  recorded.file = input.file;
  workspace_.jobs.write(*exports, recorded);
}

void FileCommands::export_figure() {
  const Curves curves = workspace_.measurer.curves_to_export();
  const std::optional<FigureRequest> request =
      ask_figure(curves, remembered("figure", stem().string() + "-figure.svg"), &window_);
  if (!request) return;
  remember("figure", request->output);
  workspace_.jobs.tell(fmt::format("Wrote {}.", request->output.string()), run_figure_job(*request, &curves));
}

void FileCommands::save_screenshot() {
  auto* patient = window_.findChild<QLabel*>("patient");
  const QString name = patient->text();
  patient->clear();
  const QPixmap image = window_.grab();
  patient->setText(name);
  const QString file = ask_name("Save a screenshot", ".png", "Image (*.png)");
  if (file.isEmpty()) return;
  workspace_.attempt([&] {
    Outputs outputs("screenshot", input_files(workspace_.document.state().input));
    outputs.claim(file.toStdString());
    QBuffer png;
    image.save(&png, "PNG");
    const std::string bytes = png.data().toStdString();
    outputs.write(file.toStdString(), bytes);
    workspace_.jobs.tell(fmt::format("Wrote {}.", file.toStdString()), outputs.commit(bytes));
  });
}

}  // namespace rayfit::gui
