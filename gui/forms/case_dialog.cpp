#include "gui/forms/case_dialog.h"

#include <QDialogButtonBox>
#include <QDropEvent>
#include <QInputDialog>
#include <QMimeData>
#include <QPointer>

namespace rayfit::gui {
namespace {

constexpr int kPreviewSide = 330;

/// A field that was opened and left empty, which a reader would only call a missing file.
void require_files(const Case& input) {
  if (input.objects.empty() || input.views.empty())
    throw InputError("Add a CT or a mesh, and at least one X-ray. You can drop files and folders here.");
  for (std::size_t i = 0; i < input.views.size(); ++i) {
    const ViewEntry& view = input.views[i];
    const auto* camera = std::get_if<CalibrationFile>(&view.camera);
    if (camera != nullptr && camera->file.path().empty())
      throw InputError(view_label(input, i) + ": choose its “Calibration”.");
    if (view.distortion && view.distortion->path().empty())
      throw InputError(view_label(input, i) + ": choose its “Distortion file”.");
  }
  for (const JointEntry& joint : input.joints) {
    for (const AnatomyEntry* entry : {&joint.parent_volume_from_anatomy, &joint.child_volume_from_anatomy}) {
      const auto* landmarks = std::get_if<AnatomicalLandmarks>(entry);
      const Source* file = landmarks != nullptr ? std::get_if<Source>(&landmarks->points) : std::get_if<Source>(entry);
      if (file != nullptr && file->path().empty()) throw InputError(joint.name + ": choose the file of each frame.");
    }
  }
}

}  // namespace

QStringList dropped_paths(const QDropEvent& event) {
  QStringList paths;
  for (const QUrl& url : event.mimeData()->urls()) {
    if (url.isLocalFile()) paths << url.toLocalFile();
  }
  return paths;
}

CaseDialog::CaseDialog(Workspace& workspace, Draft draft, QWidget* parent)
    : QDialog(parent), workspace_(workspace), draft_(std::move(draft)) {
  setWindowTitle(draft_.input.objects.empty() ? "New case" : "Edit case");
  setAcceptDrops(true);
  resize(1120, 640);
  list_->setObjectName("pages");
  list_->setFixedWidth(210);
  list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  list_->setTextElideMode(Qt::ElideMiddle);
  scroller_->setWidgetResizable(true);
  scroller_->setFrameShape(QFrame::NoFrame);
  preview_->setObjectName("preview");
  preview_->setFixedSize(kPreviewSide, kPreviewSide);
  preview_->setAlignment(Qt::AlignCenter);
  preview_->setStyleSheet("QLabel { background: " + kBackdrop.name() + " }");
  message_->setObjectName("message");
  message_->setFixedWidth(kPreviewSide);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  accept_ = buttons->button(QDialogButtonBox::Ok);
  auto* grid = new QGridLayout(this);
  grid->addWidget(list_, 0, 0, 2, 1);
  grid->addWidget(scroller_, 0, 1, 2, 1);
  grid->addWidget(preview_, 0, 2);
  grid->addWidget(message_, 1, 2);
  grid->addLayout(make_list_buttons(), 2, 0, 1, 2);
  grid->addWidget(buttons, 2, 2);
  grid->setColumnStretch(1, 1);

  pause_.setSingleShot(true);
  connect(&pause_, &QTimer::timeout, this, &CaseDialog::read_draft);
  connect(list_, &QListWidget::currentRowChanged, this, [this](int row) {
    if (row >= 0) show_page(rows_[row].value_or(page_));
  });
  connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  on_edit(true);
}

QLayout* CaseDialog::make_list_buttons() {
  auto* row = new QHBoxLayout;
  const auto add = [&](const QString& text, const std::function<void()>& work) {
    QPushButton* button = plain_button(text, [this, work] { workspace_.attempt(work); });
    button->setObjectName(QString(text).remove('&'));
    row->addWidget(button);
  };
  add("&Add files…",
      [this] { add_paths(ask_paths(this, "Volumes, meshes, X-rays, videos, calibrations", Form::Picks::file, true)); });
  add("Add a &folder…", [this] { add_paths(ask_paths(this, "A CT, an export or frames", Form::Picks::folder)); });
  add("Add a &joint", [this] {
    draft_.add_joint();
    page_ = {Page::Kind::joint, static_cast<int>(draft_.input.joints.size()) - 1};
    on_edit(true);
  });
  add("&Remove", [this] { remove_page(); });
  row->addStretch();
  return row;
}

void CaseDialog::add_paths(const QStringList& paths) {
  if (paths.isEmpty()) return;
  std::vector<Path> files;
  for (const QString& path : paths) files.emplace_back(path.toStdString());
  take_aside([files](Draft& draft) { return draft.take(files); });
}

void CaseDialog::choose_fraction() {
  QStringList lines;
  const auto fractions = std::exchange(draft_.fractions, {});
  for (const auto& [name, line] : fractions) lines << text_of(line);
  QInputDialog list(this);
  list.setWindowTitle("Choose a fraction");
  list.setLabelText("The folder holds several. Treatment > Check many days does them all.");
  list.setOption(QInputDialog::UseListViewForComboBoxItems);
  list.setComboBoxItems(lines);
  list.setTextValue(lines.back());
  list.resize(620, 360);
  if (list.exec() == QDialog::Accepted)
    take_aside(
        [name = fractions[lines.indexOf(list.textValue())].first](Draft& draft) { return draft.take_fraction(name); });
}

void CaseDialog::take_aside(const std::function<std::vector<std::string>(Draft&)>& take) {
  // Sorting a folder reads all its headers, so it is done on a copy and on another thread.
  const auto taken = std::make_shared<std::pair<Draft, std::vector<std::string>>>(draft_, notes_);
  setEnabled(false);
  is_reading_ = true;
  ++edits_;
  pause_.stop();
  message_->setText("Looking through the files…");
  workspace_.jobs.do_aside([taken, take] { taken->second = take(taken->first); },
                           [this, alive = QPointer(this), taken](const Diagnostic& refusal) {
                             if (!alive) return;
                             const auto views = static_cast<int>(draft_.input.views.size());
                             const auto objects = static_cast<int>(draft_.input.objects.size());
                             std::tie(draft_, notes_) = *taken;
                             if (!refusal.empty()) notes_.push_back(worded(refusal, draft_.input).toStdString());
                             if (std::ssize(draft_.input.objects) > objects) page_ = {Page::Kind::object, objects};
                             if (std::ssize(draft_.input.views) > views) page_ = {Page::Kind::view, views};
                             setEnabled(true);
                             is_reading_ = false;
                             on_edit(true);
                             if (!draft_.fractions.empty()) QTimer::singleShot(0, this, &CaseDialog::choose_fraction);
                           });
}

void CaseDialog::remove_page() {
  Case& input = draft_.input;
  if (std::ranges::count(rows_, page_) == 0) return;
  if (page_.kind == Page::Kind::object) draft_.remove_object(page_.index);
  if (page_.kind == Page::Kind::view) draft_.remove_view(page_.index);
  if (page_.kind == Page::Kind::joint) input.joints.erase(input.joints.begin() + page_.index);
  if (page_.kind == Page::Kind::trial) input.trial = {};
  if (page_.kind == Page::Kind::treatment) input.radiotherapy.reset();
  on_edit(true);
}

void CaseDialog::list_pages() {
  const QSignalBlocker quiet(list_);
  const Case& input = draft_.input;
  list_->clear();
  rows_.clear();
  const auto add = [&](const std::string& text, std::optional<Page> page) {
    auto* item = new QListWidgetItem(text_of(page ? "   " + text : text), list_);
    if (!page) item->setFlags(Qt::NoItemFlags);
    rows_.push_back(page);
  };
  add("Objects", std::nullopt);
  const std::vector<std::string> names = input.object_names();
  for (int i = 0; i < std::ssize(names); ++i) add(names[i], Page{Page::Kind::object, i});
  add("X-rays", std::nullopt);
  for (int i = 0; i < std::ssize(input.views); ++i) add(view_label(input, i), Page{Page::Kind::view, i});
  if (!input.joints.empty()) add("Joints", std::nullopt);
  for (int i = 0; i < std::ssize(input.joints); ++i) add(input.joints[i].name, Page{Page::Kind::joint, i});
  add("More", std::nullopt);
  add("Trial", Page{Page::Kind::trial});
  add("Treatment", Page{Page::Kind::treatment});
  while (page_.index > 0 && std::ranges::count(rows_, page_) == 0) --page_.index;
  if (const auto row = std::ranges::find(rows_, page_); row != rows_.end())
    list_->setCurrentRow(static_cast<int>(row - rows_.begin()));
}

void CaseDialog::fill_form() {
  const bool is_same_page = std::exchange(filled_, page_) == page_;
  const QString focused = is_same_page && form_->focusWidget() != nullptr ? form_->focusWidget()->objectName() : "";
  // Later, because one of its own fields may be what asks for this.
  if (QWidget* old = scroller_->takeWidget()) old->deleteLater();
  form_ = new Form([this](bool reshapes) { on_edit(reshapes); });
  Jobs& jobs = workspace_.jobs;
  if (std::ranges::count(rows_, page_) > 0) {
    if (page_.kind == Page::Kind::object) fill_object_page(*form_, draft_, page_.index, jobs);
    if (page_.kind == Page::Kind::view) fill_view_page(*form_, draft_, page_.index, jobs);
    if (page_.kind == Page::Kind::joint) fill_joint_page(*form_, draft_, page_.index);
    if (page_.kind == Page::Kind::trial) fill_trial_page(*form_, draft_.input.trial);
    if (page_.kind == Page::Kind::treatment) fill_treatment_page(*form_, draft_.input.radiotherapy, jobs);
  }
  scroller_->setWidget(form_);
  if (auto* field = focused.isEmpty() ? nullptr : form_->findChild<QWidget*>(focused)) field->setFocus();
}

void CaseDialog::show_page(Page page) {
  // The refused text would be forgotten, and might be taken for accepted.
  if (!form_->fault().isEmpty()) return QTimer::singleShot(0, this, [this] { list_pages(); });
  page_ = page;
  if (list_->currentRow() < 0 || rows_[list_->currentRow()] != page) list_pages();
  fill_form();
  show_preview();
}

void CaseDialog::on_edit(bool reshapes) {
  ++edits_;
  contents_.reset();
  accept_->setEnabled(false);
  list_pages();
  if (reshapes) fill_form();
  pause_.start(reshapes ? 0 : 350);
}

void CaseDialog::read_draft() {
  if (is_reading_) return;
  if (!form_->fault().isEmpty()) return show_message(form_->fault());
  try {
    require_files(draft_.input);
  } catch (const InputError& error) {
    return show_message(worded(diagnostic_of(error), draft_.input));
  }
  is_reading_ = true;
  message_->setText("Reading…");
  workspace_.jobs.try_out(draft_.input, [this, alive = QPointer(this), edits = edits_](
                                            std::shared_ptr<const Contents> contents, const Diagnostic& refusal) {
    if (!alive || !isEnabled()) return;
    is_reading_ = false;
    if (edits != edits_) return pause_.start(0);
    contents_ = std::move(contents);
    accept_->setEnabled(contents_ != nullptr);
    show_message(worded(refusal, draft_.input));
    show_preview();
  });
}

void CaseDialog::show_message(const QString& fault) {
  QString page;
  const auto add = [&](const QString& text, const QColor& colour) {
    page += QString("<p style='color: %1; margin: 0 0 5px 0'>%2</p>")
                .arg(colour.name(), text.toHtmlEscaped().replace('\n', "<br>"));
  };
  const auto add_all = [&](const auto& lines, const QColor& colour, const char* lead = "") {
    for (const auto& line : lines) add(lead + worded(line, draft_.input), colour);
  };
  if (!fault.isEmpty()) add(fault, colour_of(Verdict::doubtful));
  if (contents_) add("The case is ready.", colour_of(Verdict::trusted));
  if (contents_) add_all(contents_->loaded.warnings, colour_of(Verdict::doubtful));
  add_all(notes_, palette().text().color());
  if (contents_) add_all(contents_->loaded.assumptions, kLabel, "Assumed: ");
  message_->setHtml(page);
  if (!contents_) preview_->setText("No preview yet");
}

void CaseDialog::show_preview() {
  if (!contents_) return;
  const Scene& scene = contents_->loaded.scene;
  const Document& document = workspace_.document;
  LayerRequest request{contents_};
  for (std::size_t i = 0; i < scene.objects.size() && !contents_->has_unknown_camera(); ++i) {
    const int origin = draft_.object_origins[i];
    const std::optional<Rigid> pose =
        origin != Draft::kNew && document.is_sequence() ? document.stated_pose(origin) : scene.objects[i].initial_pose;
    request.objects.push_back({i, scene.objects[i].volume, pose.value_or(contents_->resting_pose(i, scene.views))});
  }
  workspace_.display.paint_aside(
      request, page_.kind == Page::Kind::view ? page_.index : 0, [preview = QPointer(preview_)](const QImage& image) {
        if (!preview) return;
        preview->setPixmap(
            QPixmap::fromImage(image.scaled(preview->size(), Qt::KeepAspectRatio, Qt::SmoothTransformation)));
      });
}

void CaseDialog::dragEnterEvent(QDragEnterEvent* event) { event->setAccepted(event->mimeData()->hasUrls()); }

void CaseDialog::dropEvent(QDropEvent* event) { add_paths(dropped_paths(*event)); }

}  // namespace rayfit::gui
