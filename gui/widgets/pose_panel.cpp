#include "gui/widgets/pose_panel.h"

#include <QGridLayout>
#include <QLabel>

#include "gui/widgets/theme.h"

namespace rayfit::gui {

PosePanel::PosePanel(Workspace& workspace) : workspace_(workspace) {
  auto* grid = new QGridLayout(this);
  grid->addWidget(objects_, 0, 0, 1, 3);
  objects_->setToolTip("The object that dragging, the CT pane and the result refer to");
  for (int k = 0; k < 6; ++k) {
    QDoubleSpinBox* box = boxes_[k] = new QDoubleSpinBox;
    box->setObjectName(QString("pose%1").arg(k));
    box->setRange(k < 3 ? -1e6 : -180, k < 3 ? 1e6 : 180);
    box->setWrapping(k >= 3);
    box->setKeyboardTracking(false);
    box->setSuffix(k < 3 ? " mm" : "°");
    box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    box->setMinimumWidth(110);
    box->setToolTip(k < 3 ? "Where the bone's centroid is in the world"
                          : "The rotation is Rz Ry Rx, about the bone's centroid");
    grid->addWidget(box, 1 + k % 3, 1 + k / 3);
    if (k < 3) grid->addWidget(new QLabel(QString("xyz"[k])), 1 + k, 0);
    grid->setColumnStretch(1 + k / 3, 1);
    // Only the edited number is taken from its box: the others are rounded there.
    connect(box, &QDoubleSpinBox::valueChanged, this, [this, k](double value) {
      Vec6 edited = numbers();
      edited[k] = value;
      const Vec3& centroid = workspace_.document.contents()->shapes[workspace_.document.selected()].centroid;
      workspace_.document.move(
          motion_about(centroid, rotation_from_angles(edited.tail<3>()), edited.head<3>() - centroid));
    });
  }
  connect(objects_, &QComboBox::activated, &workspace.document, &Document::select);
  connect(&workspace.document, &Document::changed, this, &PosePanel::refresh);
  connect(&workspace.document, &Document::opened, this, [this] {
    objects_->clear();
    for (const Object& object : workspace_.document.scene().objects) {
      QPixmap swatch(12, 12);
      swatch.fill(colour_of_object(objects_->count()));
      objects_->addItem(swatch, text_of(object.name));
    }
  });
}

Vec6 PosePanel::numbers() const {
  const Document& document = workspace_.document;
  const Rigid pose = document.shown_poses()[document.selected()];
  Vec6 numbers;
  numbers << pose * document.contents()->shapes[document.selected()].centroid, angles_from_rotation(pose.linear());
  return numbers;
}

void PosePanel::refresh() {
  objects_->setCurrentIndex(workspace_.document.selected());
  const Vec6 values = numbers();
  for (int k = 0; k < 6; ++k) {
    const QSignalBlocker quiet(boxes_[k]);
    boxes_[k]->setValue(values[k]);
  }
}

}  // namespace rayfit::gui
