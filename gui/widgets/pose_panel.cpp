#include "gui/widgets/pose_panel.h"

#include <QGridLayout>
#include <QLabel>

namespace rayfit::gui {

PosePanel::PosePanel(Workspace& workspace) : workspace_(workspace) {
  auto* grid = new QGridLayout(this);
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
    grid->addWidget(box, k % 3, 1 + k / 3);
    if (k < 3) grid->addWidget(new QLabel(QString("xyz"[k])), k, 0);
    grid->setColumnStretch(1 + k / 3, 1);
    // Only the edited number is taken from its box: the others are rounded there.
    connect(box, &QDoubleSpinBox::valueChanged, this, [this, k](double value) {
      Vec6 edited = numbers();
      edited[k] = value;
      const Vec3& centroid = workspace_.document.contents()->centroid(workspace_.document.selected());
      workspace_.attempt([&] {
        workspace_.document.move(
            motion_about(centroid, rotation_from_angles(edited.tail<3>()), edited.head<3>() - centroid));
      });
    });
  }
  grid->setRowStretch(3, 1);
  connect(&workspace.document, &Document::changed, this, &PosePanel::refresh);
}

Vec6 PosePanel::numbers() const {
  const Document& document = workspace_.document;
  const Rigid pose = document.shown_poses()[document.selected()];
  Vec6 numbers;
  numbers << pose * document.contents()->centroid(document.selected()), angles_from_rotation(pose.linear());
  return numbers;
}

void PosePanel::refresh() {
  const Vec6 values = numbers();
  for (int k = 0; k < 6; ++k) {
    const QSignalBlocker quiet(boxes_[k]);
    boxes_[k]->setValue(values[k]);
  }
}

}  // namespace rayfit::gui
