#include "gui/forms/export_dialogs.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QLabel>
#include <QMessageBox>

#include "core/io/text.h"
#include "gui/document/remedies.h"
#include "gui/forms/form.h"

namespace rayfit::gui {
namespace {

/// Shows a form until it is cancelled, or `files` gives outputs that are new or that the user agrees to replace.
bool ask(const QString& title, Form* form, const std::function<std::vector<Path>()>& files, QWidget* parent) {
  QDialog dialog(parent);
  dialog.setWindowTitle(title);
  dialog.setMinimumWidth(560);
  auto* message = new QLabel;
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Save | QDialogButtonBox::Cancel);
  auto* column = new QVBoxLayout(&dialog);
  message->setWordWrap(true);
  message->setTextFormat(Qt::PlainText);
  message->setStyleSheet("color: " + colour_of(Verdict::doubtful).name());
  for (QWidget* widget : std::initializer_list<QWidget*>{form, message, buttons}) column->addWidget(widget);
  QObject::connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
  QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, [&] {
    QStringList taken;
    try {
      if (!form->fault().isEmpty()) throw InputError(form->fault().toStdString());
      for (const Path& file : files()) {
        if (exists(file)) taken << text_of(file.filename().string());
      }
    } catch (const std::exception& error) {
      return message->setText(worded(diagnostic_of(error)));
    }
    if (taken.isEmpty() ||
        QMessageBox::question(&dialog, title, "Replace " + taken.join(", ") + "?") == QMessageBox::Yes)
      dialog.accept();
  });
  return dialog.exec() == QDialog::Accepted;
}

void add_folder_field(Form& form, Path& folder) {
  const auto set = [&folder](const std::optional<Source>& given) {
    if (!given) throw InputError("choose one");
    folder = given->path();
  };
  form.file("Folder", Source(folder), set, Form::Picks::folder);
}

/// One kind of file that a finding can give.
struct Kind {
  const char* label;
  const char* ending;
  bool is_offered;
  bool is_ticked;
  Path Exports::*member = nullptr;  ///< null for a file of poses, and for the location
};

constexpr const char* kWithDoubtful = "Doubtful poses too, in files with no room for a verdict";
constexpr std::string_view kLocationEnding = ".location.json";

std::vector<Kind> kinds_for(const Document& document) {
  const Finding& found = *document.state().finding;
  const bool is_deformable = std::ranges::count(found.input.objects, ObjectMotion::bending, &ObjectEntry::motion) > 0;
  const bool is_dicom = std::ranges::none_of(found.loaded.objects, [](const ObjectDetails& object) {
    return object.source.set_up.frame_of_reference.empty();
  });
  const bool has_plan = found.loaded.plan.has_value();
  return {{"Result, with its case", ".result.json", true, true, &Exports::result},
          {"Report to print", ".html", true, true, &Exports::report},
          {"Report as a PDF, in its place", ".pdf", true, false, &Exports::report},
          {"Located needle", kLocationEnding.data(), !document.location().json.is_null(), true},
          {"DICOM registration, which names the patient", ".dcm", is_dicom, has_plan},
          {"ITK and 3D Slicer transform", ".tfm", true, !has_plan},
          {"3D Slicer scene", ".mrb", true, false},
          {"Table of poses", ".csv", true, false},
          {"Autoscoper pose", ".tra", true, false},
          {"JointTrack pose", ".jts", true, false},
          {"Overlays", "-overlays", true, false, &Exports::overlay_folder},
          {"X-rays with model-made labels", "-labels", true, false, &Exports::label_folder},
          {"What the metric sees", "-metric", true, false, &Exports::metric_folder},
          {"Displacement field", ".field.mha", is_deformable, true, &Exports::displacement_field},
          {"Deformed CT", ".bent.nii.gz", is_deformable, false, &Exports::deformed_volume}};
}

}  // namespace

std::optional<ResultExports> ask_result_exports(const Document& document, Path& stem, QWidget* parent) {
  Path folder = stem.parent_path();
  std::string name = stem.filename().string();
  bool identifies = false;
  bool with_doubtful = false;
  std::vector<Kind> kinds = kinds_for(document);
  std::erase_if(kinds, [](const Kind& kind) { return !kind.is_offered; });
  auto* form = new Form;
  add_folder_field(*form, folder);
  form->text("Name", name);
  for (Kind& kind : kinds)
    form->tick(QString("%1 (%2)").arg(kind.label, kind.ending), kind.is_ticked,
               [&kind](bool is_on) { kind.is_ticked = is_on; });
  form->tick("Name the patient and the files", false, [&identifies](bool is_on) { identifies = is_on; });
  if (!document.state().finding->outcome.all_trusted())
    form->tick(kWithDoubtful, false, [&with_doubtful](bool is_on) { with_doubtful = is_on; });

  ResultExports chosen;
  const auto files = [&] {
    if (name.empty()) throw InputError("Give a name.");
    chosen = {{.identifies = identifies, .with_doubtful = with_doubtful}};
    for (const Kind& kind : kinds) {
      if (!kind.is_ticked) continue;
      (kind.member != nullptr           ? chosen.files.*kind.member
       : kind.ending == kLocationEnding ? chosen.location
                                        : chosen.files.poses.emplace_back()) = folder / (name + kind.ending);
    }
    std::vector<Path> all = chosen.files.files(document.state().finding->input);
    if (!chosen.location.empty()) all.push_back(chosen.location);
    if (all.empty()) throw InputError("Tick a file to write.");
    stem = folder / name;
    return all;
  };
  return ask("Export", form, files, parent) ? std::optional(chosen) : std::nullopt;
}

std::optional<TrackExport> ask_track_exports(const Document& document, TrackExport offered, QWidget* parent) {
  TrackExport chosen = std::move(offered);
  std::optional<double> smoothing;
  bool has_movie = false;
  const std::optional<double> rate = document.contents()->sequence->rate_hz();
  auto* form = new Form;
  form->remark(
      "The folder gets the poses for a spreadsheet, Autoscoper and JointTrack, the joints' angles, contact and helical "
      "axes, OpenSim's file, plots, and a record of how they were made.");
  add_folder_field(*form, chosen.folder);
  if (!rate) chosen.options.cutoff_hz.reset();
  if (rate) form->number("Low-pass filter", chosen.options.cutoff_hz, "Hz", "none");
  form->number("Smooth over", smoothing, "frames", "none");
  form->tick(kWithDoubtful, false, [&chosen](bool is_on) { chosen.options.with_doubtful = is_on; });
  form->tick("Overlay movie", false, [&has_movie](bool is_on) { has_movie = is_on; });
  if (std::ranges::any_of(document.state().input.joints,
                          [](const JointEntry& joint) { return joint.contact.has_value(); })) {
    form->tick("Distance maps of this frame", false, [&chosen, frame = document.frame()](bool is_on) {
      chosen.options.map_frames.assign(is_on ? 1 : 0, frame);
    });
  }
  const auto files = [&] {
    chosen.options.smoothing_frames = smoothing.value_or(0);
    chosen.options.validate(rate);
    chosen.options.movie = has_movie ? chosen.folder / "overlay.mp4" : Path();
    return std::vector<Path>{chosen.folder / "poses.csv", chosen.options.movie};
  };
  return ask("Export the track", form, files, parent) ? std::optional(chosen) : std::nullopt;
}

std::optional<FigureRequest> ask_figure(const Curves& curves, const Path& offered, QWidget* parent) {
  std::vector<std::string> keys;
  QStringList labels;
  for (const CurveSet& subject : curves.subjects) {
    for (const Quantity& quantity : subject.quantities) {
      keys.push_back(subject.key_of(quantity));
      labels << text_of(subject.label_of(quantity));
    }
  }
  std::array<std::string, 3> drawn{keys[0]};
  std::string names;
  FigureRequest request{.output = offered};
  auto* form = new Form;
  form->choice("Curve", labels, 0, [&](int i) { drawn[0] = keys[i]; });
  for (const int k : {1, 2})
    form->choice(k == 1 ? "Second curve" : "Third curve", QStringList("none") + labels, 0,
                 [&, k](int i) { drawn[k] = i == 0 ? "" : keys[i - 1]; });
  form->choice("Against", QStringList{curves.has_times() ? "time" : "time, if there is one", "frame"} + labels, 0,
               [&](int i) { request.against = i == 0   ? ""
                                              : i == 1 ? "frame"
                                                       : keys[i - 2]; });
  auto* others = new QLabel("none");
  others->setTextFormat(Qt::PlainText);
  form->button("Add an exported trial…", [&] {
    for (const QString& folder : ask_paths(form, "A track's folder", Form::Picks::folder))
      request.trials.emplace_back(folder.toStdString());
    QStringList folders;
    for (const Path& folder : request.trials) folders << text_of(folder.filename().string());
    others->setText(folders.join(", "));
  });
  qobject_cast<QFormLayout*>(form->layout())->addRow("Other trials", others);
  form->text("Trials' names", names, "between commas, this one first");
  form->text("File", offered.string(), [&](const std::string& text) { request.output = text; });
  const auto files = [&] {
    request.curves.assign(drawn.begin(), drawn.end());
    std::erase(request.curves, "");
    request.labels.clear();
    for (const std::string_view name : names.empty() ? std::vector<std::string_view>() : split(names, ','))
      request.labels.emplace_back(trim(name));
    if (!request.labels.empty() && request.labels.size() != request.trials.size() + 1)
      throw InputError("Give a name for each trial, or none.");
    if (extension_of(request.output) != ".svg") throw InputError("The file's name must end in .svg.");
    return std::vector{request.output};
  };
  return ask("Figure", form, files, parent) ? std::optional(request) : std::nullopt;
}

}  // namespace rayfit::gui
