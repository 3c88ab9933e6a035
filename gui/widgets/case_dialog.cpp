#include "gui/widgets/case_dialog.h"

#include <QCheckBox>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QLabel>
#include <QPushButton>

#include "gui/widgets/theme.h"

namespace rayfit::gui {
namespace {

/// A length is 0 until the user gives it: none is ever assumed.
QDoubleSpinBox* number_box(const QString& suffix, double least = 0, double most = 10000) {
  auto* box = new QDoubleSpinBox;
  box->setRange(least, most);
  box->setDecimals(5);
  box->setSuffix(suffix);
  if (least == 0) box->setSpecialValueText("not given");
  return box;
}

QWidget* row_of(std::initializer_list<QWidget*> widgets, QWidget* row = new QWidget) {
  auto* layout = new QHBoxLayout(row);
  layout->setContentsMargins(0, 0, 0, 0);
  for (QWidget* widget : widgets) layout->addWidget(widget);
  return row;
}

QPushButton* button(const QString& text, const std::function<void()>& on_click) {
  auto* button = new QPushButton(text);
  button->setAutoDefault(false);
  QObject::connect(button, &QPushButton::clicked, button, on_click);
  return button;
}

/// Relative, so that a saved case can move together with its files.
Source relative_source(const QString& path) { return std::filesystem::proximate(path.toStdString()); }

std::optional<double> given_length(const QDoubleSpinBox* box) {
  return box->value() > 0 ? std::optional(box->value()) : std::nullopt;
}

}  // namespace

class CaseDialog::ViewForm : public QWidget {
 public:
  explicit ViewForm(QString image) : image_(std::move(image)) {
    auto* form = new QFormLayout(this);
    source_->addItems({"From the DICOM header", "From a file", "C-arm angles and distances"});
    file_->setPlaceholderText("3x4 matrix, MayaCam, Plastimatch or RTK");
    intensity_->addItems({"Automatic", "Bone is dark", "Bone is bright"});
    frame_->setRange(-1, 1'000'000);
    frame_->setValue(-1);
    frame_->setSpecialValueText("the only one");
    connect(is_sequence_, &QCheckBox::toggled, frame_, &QWidget::setDisabled);
    is_sequence_->setChecked(QFileInfo(image_).isDir());
    form->addRow("Calibration", source_);
    form->addRow("File",
                 row_of({file_, button("Choose…", [this] {
                           file_->setText(QFileDialog::getOpenFileName(this, "Calibration", QFileInfo(image_).path()));
                         })}));
    const std::array labels{"Primary angle (LAO +)", "Secondary angle (cranial +)", "Source to detector",
                            "Source to isocentre", "Pixel spacing"};
    for (std::size_t k = 0; k < numbers_.size(); ++k)
      form->addRow(labels[k], numbers_[k] = k < 2 ? number_box("°", -180, 180) : number_box(" mm"));
    form->addRow("Polarity", intensity_);
    form->addRow("Frame", row_of({frame_, is_sequence_}));
    const auto show_rows = [form](int source) {
      for (int row = 1; row <= 6; ++row) form->setRowVisible(row, source == (row == 1 ? 1 : 2));
    };
    connect(source_, &QComboBox::currentIndexChanged, this, show_rows);
    const QString suffix = QFileInfo(image_).suffix().toLower();
    source_->setCurrentIndex(suffix == "png" || suffix.startsWith("tif") || suffix.startsWith("jp") ? 1 : 0);
    show_rows(source_->currentIndex());
  }

  [[nodiscard]] ViewEntry to_entry() const {
    ViewEntry view;
    if (is_sequence_->isChecked()) {
      view.frames = relative_source(image_);
    } else {
      view.image = relative_source(image_);
    }
    if (intensity_->currentIndex() > 0)
      view.polarity = intensity_->currentIndex() == 1 ? Polarity::transmission : Polarity::attenuation;
    if (frame_->isEnabled() && frame_->value() >= 0) view.frame = frame_->value();
    if (source_->currentIndex() == 1) {
      if (file_->text().isEmpty())
        refuse(image_.toStdString(), "choose its calibration file, or give the C-arm's angles and distances");
      view.camera = CalibrationFile{relative_source(file_->text())};
    } else if (source_->currentIndex() == 2) {
      view.camera = CArmOverrides{numbers_[0]->value(), numbers_[1]->value(), given_length(numbers_[2]),
                                  given_length(numbers_[3])};
      if (const std::optional<double> spacing = given_length(numbers_[4]))
        view.pixel_spacing_mm = Vec2::Constant(*spacing);
    }
    return view;
  }

 private:
  QString image_;
  QComboBox* source_ = new QComboBox;
  QLineEdit* file_ = new QLineEdit;
  std::array<QDoubleSpinBox*, 5> numbers_{};
  QComboBox* intensity_ = new QComboBox;
  QSpinBox* frame_ = new QSpinBox;
  QCheckBox* is_sequence_ = new QCheckBox("All frames, as a sequence");
};

CaseDialog::CaseDialog(QWidget* parent) : QDialog(parent) {
  setWindowTitle("New case");
  resize(620, 470);
  volume_->setPlaceholderText("A DICOM folder, or NIfTI, NRRD, MetaImage, TIFF");
  form_->addRow(
      "CT",
      row_of({volume_, button("Folder…", [this] { set_volume(QFileDialog::getExistingDirectory(this, "CT folder")); }),
              button("File…", [this] { set_volume(QFileDialog::getOpenFileName(this, "CT file")); })}));
  form_->addRow("Series", series_);
  form_->addRow("Voxel size", row_of({number_box(" mm"), number_box(" mm"), number_box(" mm")}, spacing_));
  form_->addRow(
      "X-rays", button("Add X-rays…", [this] {
        for (const QString& path : QFileDialog::getOpenFileNames(this, "X-rays", QFileInfo(volume_->text()).path()))
          add_view(path);
      }));
  form_->setRowVisible(series_, false);
  form_->setRowVisible(spacing_, false);
  views_->setTabsClosable(true);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Open | QDialogButtonBox::Cancel);
  auto* layout = new QVBoxLayout(this);
  layout->addLayout(form_);
  layout->addWidget(views_, 1);
  layout->addWidget(buttons);
  connect(views_, &QTabWidget::tabCloseRequested, this, [this](int index) { delete views_->widget(index); });
  connect(volume_, &QLineEdit::textEdited, series_, &QComboBox::clear);
  connect(volume_, &QLineEdit::editingFinished, this,
          [this] { set_volume(volume_->isModified() ? volume_->text() : ""); });
  connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  connect(&timer_, &QTimer::timeout, this, &CaseDialog::show_series);
}

void CaseDialog::add_paths(const QStringList& paths) {
  for (const QString& path : paths) {
    const std::string extension = extension_of(path.toStdString());
    const bool is_volume = QFileInfo(path).isDir() || extension.starts_with(".nii") || extension == ".nrrd" ||
                           extension.starts_with(".mh");
    is_volume && volume_->text().isEmpty() ? set_volume(path) : add_view(path);
  }
}

void CaseDialog::set_volume(const QString& path) {
  if (path.isEmpty()) return;
  volume_->setText(path);
  series_->clear();
  series_->setPlaceholderText("Looking through the folder…");
  form_->setRowVisible(series_, QFileInfo(path).isDir());
  form_->setRowVisible(spacing_, extension_of(path.toStdString()).starts_with(".tif"));
  if (!QFileInfo(path).isDir()) return timer_.stop();
  listing_ = std::async(std::launch::async, find_series, path.toStdString());
  timer_.start(30);
}

void CaseDialog::show_series() {
  if (listing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
  timer_.stop();
  try {
    for (const Series& series : listing_.get()) {
      series_->addItem(text_of(fmt::format("{}: {} ({} slices of {} x {})", series.id, series.description,
                                           series.slices.size(), series.columns, series.rows)),
                       text_of(series.id));
    }
    series_->setPlaceholderText(series_->count() == 0 ? "No CT series there" : "Choose one");
    if (series_->count() == 1) series_->setCurrentIndex(0);
  } catch (const std::exception& error) {
    series_->setPlaceholderText(error.what());
  }
}

void CaseDialog::add_view(const QString& path) {
  views_->setCurrentIndex(views_->addTab(new ViewForm(path), QFileInfo(path).fileName()));
}

Case CaseDialog::to_case() const {
  if (volume_->text().isEmpty() || views_->count() == 0) throw InputError("A case needs a CT and at least one X-ray.");
  Case input{.file = "the new case", .objects = {{.volume = relative_source(volume_->text())}}};
  VolumeOptions& options = input.objects[0].options;
  if (series_->currentIndex() >= 0) options.series = series_->currentData().toString().toStdString();
  const QList<QDoubleSpinBox*> sides = spacing_->findChildren<QDoubleSpinBox*>();
  const Vec3 spacing(sides[0]->value(), sides[1]->value(), sides[2]->value());
  if (!spacing_->isHidden() && !spacing.isZero()) options.spacing_mm = spacing;
  for (int i = 0; i < views_->count(); ++i)
    input.views.push_back(static_cast<const ViewForm*>(views_->widget(i))->to_entry());
  validate(input);
  return input;
}

}  // namespace rayfit::gui
