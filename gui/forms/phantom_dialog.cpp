#include "gui/forms/phantom_dialog.h"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QMouseEvent>
#include <QPointer>

#include "core/base/filters.h"
#include "core/io/xray_file.h"
#include "gui/document/display.h"
#include "gui/document/remedies.h"
#include "gui/panes/marks.h"

namespace rayfit::gui {
namespace {

constexpr int kImageSide = 560;

}  // namespace

PhantomDialog::PhantomDialog(Phantom phantom, const std::optional<Source>& distortion, Jobs& jobs, QWidget* parent)
    : QDialog(parent), phantom_(phantom), jobs_(jobs), form_(new Form([this](bool) { schedule(); })) {
  setWindowTitle(phantom == Phantom::plate ? "Calibrate with a plate" : "Calibrate with a bead cube");
  cube_.distortion = distortion.value_or(Source()).path();
  form_->file("Image", std::nullopt,
              [this](const std::optional<Source>& file) { image_file_ = file.value_or(Source()).path(); });
  form_->whole(
      "Frame", std::nullopt, [this](const std::optional<int>& frame) { frame_ = frame.value_or(0); }, "0");
  if (phantom == Phantom::cube) add_cube_fields();
  form_->setMinimumWidth(380);
  image_->setObjectName("phantom");
  image_->setFixedSize(kImageSide, kImageSide);
  image_->setAlignment(Qt::AlignLeft | Qt::AlignTop);
  image_->installEventFilter(this);
  message_->setObjectName("message");
  message_->setWordWrap(true);
  message_->setTextFormat(Qt::PlainText);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Save | QDialogButtonBox::Cancel);
  save_ = buttons->button(QDialogButtonBox::Save);
  auto* grid = new QGridLayout(this);
  grid->addWidget(form_, 0, 0);
  grid->addWidget(message_, 1, 0);
  grid->addWidget(buttons, 2, 0);
  grid->addWidget(image_, 0, 1, 3, 1);
  pause_.setSingleShot(true);
  connect(&pause_, &QTimer::timeout, this, &PhantomDialog::fit);
  connect(buttons, &QDialogButtonBox::accepted, this, &PhantomDialog::save);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  schedule();
}

void PhantomDialog::add_cube_fields() {
  form_->file("Framespec", std::nullopt,
              [this](const std::optional<Source>& file) { cube_.framespec = file.value_or(Source()).path(); });
  form_->file("Bead names", std::nullopt,
              [this](const std::optional<Source>& file) { cube_.references = file.value_or(Source()).path(); });
  form_->choice("Length unit", cube_.unit);
  form_->remark("XMALab's framespecs are often in cm. Name four beads, and click them in that order.");
  for (int k = 0; k < kBeads; ++k)
    form_->text(QString("Bead %1").arg(k + 1), bead_names_[k], "a name, or a number from 1");
  form_->button("Click again", [this] { clicks_.clear(); });
}

void PhantomDialog::schedule() {
  ++edits_;
  save_->setEnabled(false);
  message_->setText(image_file_.empty()        ? "Choose the phantom's image."
                    : form_->fault().isEmpty() ? "Fitting…"
                                               : form_->fault());
  if (!image_file_.empty() && form_->fault().isEmpty()) pause_.start(250);
}

void PhantomDialog::fit() {
  CubeRequest cube = cube_;
  for (std::size_t k = 0; k < clicks_.size(); ++k) cube.clicks.emplace_back(bead_names_[k], clicks_[k]);
  const auto attempt = std::make_shared<Attempt>();
  const auto work = [attempt, cube, phantom = phantom_, file = image_file_, frame = frame_] {
    const Image image = XrayFile(file).read(frame).image;
    const ValueRange range = value_range(image, 0.005);
    attempt->shown = shaded(image, (range.low + range.high) / 2, std::max(range.high - range.low, 1e-9F));
    if (phantom == Phantom::cube && (cube.framespec.empty() || cube.clicks.size() < kBeads))
      throw InputError("Choose the framespec, and click the four beads.");
    attempt->made =
        phantom == Phantom::plate ? calibrate_with_plate(image, file) : calibrate_with_cube(image, file, cube);
    attempt->shown = qimage_of(attempt->made->residuals);
  };
  jobs_.do_aside(work, [this, alive = QPointer(this), attempt, edits = edits_](const Diagnostic& refusal) {
    if (!alive || edits != edits_) return;
    attempt_ = *attempt;
    const std::optional<PhantomCalibration>& made = attempt_.made;
    message_->setText(
        made ? text_of(fmt::format("{} The residuals are drawn {} times as long as they are. {}", made->summary,
                                   kResidualScale, fmt::join(remedies().worded(made->warnings), " ")))
             : worded(refusal));
    save_->setEnabled(made.has_value());
    show_image();
  });
}

void PhantomDialog::show_image() {
  if (attempt_.shown.isNull()) return image_->clear();
  QPixmap shown =
      QPixmap::fromImage(attempt_.shown.scaled(image_->size(), Qt::KeepAspectRatio, Qt::SmoothTransformation));
  std::map<std::string, ShownPoint> beads;
  for (std::size_t k = 0; k < clicks_.size() && !attempt_.made; ++k)
    beads[std::to_string(k + 1)] = {point_of(clicks_[k].array() + 0.5) * shown.width() / attempt_.shown.width(), 6};
  {
    QPainter painter(&shown);
    Tags tags(painter, shown.rect());
    draw_points(painter, tags, beads, kLandmark);
  }
  image_->setPixmap(shown);
}

bool PhantomDialog::eventFilter(QObject* watched, QEvent* event) {
  const auto* click = event->type() == QEvent::MouseButtonPress ? dynamic_cast<QMouseEvent*>(event) : nullptr;
  if (click == nullptr || phantom_ != Phantom::cube || attempt_.shown.isNull() || clicks_.size() == kBeads)
    return QDialog::eventFilter(watched, event);
  const QPointF place = click->position() * attempt_.shown.width() / image_->pixmap().width();
  clicks_.emplace_back(place.x() - 0.5, place.y() - 0.5);
  show_image();
  schedule();
  return true;
}

void PhantomDialog::save() {
  const Path offered =
      Path(image_file_).replace_extension(phantom_ == Phantom::plate ? ".distortion.json" : ".camera.txt");
  written_ =
      QFileDialog::getSaveFileName(this, "Save the calibration", text_of(absolute(offered).string())).toStdString();
  if (written_.empty()) return;
  try {
    std::vector<Path> inputs{image_file_, cube_.framespec, cube_.references, cube_.distortion};
    std::erase(inputs, Path());
    const PhantomCalibration& made = attempt_.made.value();
    Outputs outputs("calibrate", inputs);
    outputs.claim(written_);
    outputs.write(written_, made.text);
    jobs_.tell(fmt::format("Wrote {}.", written_.string()), outputs.commit(made.job));
    accept();
  } catch (const std::exception& error) {
    message_->setText(worded(diagnostic_of(error)));
  }
}

}  // namespace rayfit::gui
