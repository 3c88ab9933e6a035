#include "gui/widgets/ct_pane.h"

#include <QGridLayout>
#include <QLabel>
#include <QMouseEvent>
#include <QPainter>
#include <QPushButton>

#include "gui/widgets/theme.h"

namespace rayfit::gui {

class CtPane::Slice : public QWidget {
 public:
  Slice(CtPane& pane, int normal)
      : pane_(pane), normal_(normal), across_(normal == 0 ? 1 : 0), down_(normal == 2 ? 1 : 2) {
    setObjectName(QString("slice%1").arg(normal));
    setMinimumSize(70, 70);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setToolTip("Click to move the slices, or to place a landmark. Scroll to step. Drag to draw the region to match.");
  }

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.fillRect(rect(), kBackdrop);
    if (!pane_.volume_) return;
    painter.drawImage(rect(), picture());
    painter.setRenderHint(QPainter::Antialiasing);
    const QPointF cursor = place_of(pane_.cursor_);
    painter.setPen(QColor(255, 255, 255, 50));
    painter.drawLine(QLineF(cursor.x(), 0, cursor.x(), height()));
    painter.drawLine(QLineF(0, cursor.y(), width(), cursor.y()));
    painter.setPen(kAccent);
    if (drawn_) {
      painter.drawRect(*drawn_);
    } else if (pane_.entry().region) {
      painter.drawRect(QRectF(place_of(pane_.region().min()), place_of(pane_.region().max())));
    }
    for (const Pick& pick : pane_.workspace_.document.state().picks) {
      painter.setPen(std::abs(pick.in_volume[normal_] - pane_.cursor_[normal_]) < 2 ? kLandmark
                                                                                    : kLandmark.darker(250));
      painter.drawEllipse(place_of(pick.in_volume), 4, 4);
    }
    painter.setPen(kLabel);
    painter.drawText(rect().adjusted(4, 2, 0, 0), 0,
                     QString("%1 %2").arg("xyz"[normal_]).arg(std::lround(pane_.cursor_[normal_])));
  }

  void mousePressEvent(QMouseEvent* event) override { pressed_ = event->position(); }

  void mouseMoveEvent(QMouseEvent* event) override {
    if (QLineF(pressed_, event->position()).length() > 6) drawn_ = QRectF(pressed_, event->position());
    update();
  }

  void mouseReleaseEvent(QMouseEvent* event) override {
    Workspace& workspace = pane_.workspace_;
    const bool is_drag = std::exchange(drawn_, std::nullopt).has_value();
    if (!is_drag) pane_.cursor_ = point_at(event->position());
    if (workspace.can_edit() && is_drag) {
      Eigen::AlignedBox3d box = pane_.region();
      for (const int axis : {across_, down_}) {
        std::tie(box.min()[axis], box.max()[axis]) =
            std::minmax({point_at(pressed_)[axis], point_at(event->position())[axis]});
      }
      workspace.document.set_region(box);
    } else if (workspace.can_edit() && workspace.tool == Tool::landmark) {
      workspace.document.pick_in_volume(pane_.cursor_);
    }
    pane_.update();
  }

  void wheelEvent(QWheelEvent* event) override {
    if (!pane_.volume_) return;
    double& place = pane_.cursor_[normal_];
    place = std::clamp(place + pane_.volume_->spacing().maxCoeff() * event->angleDelta().y() / 120,
                       pane_.bounds_.min()[normal_], pane_.bounds_.max()[normal_]);
    pane_.update();
  }

 private:
  /// The head is up.
  [[nodiscard]] QTransform widget_from_mm() const {
    const Vec3 size = pane_.bounds_.sizes();
    const double scale = std::min(width() / size[across_], height() / size[down_]);
    const Vec3 middle = pane_.bounds_.center();
    return QTransform()
        .translate(width() / 2.0, height() / 2.0)
        .scale(scale, down_ == 2 ? -scale : scale)
        .translate(-middle[across_], -middle[down_]);
  }

  [[nodiscard]] QPointF place_of(const Vec3& point) const {
    return widget_from_mm().map(QPointF(point[across_], point[down_]));
  }

  [[nodiscard]] Vec3 point_at(const QPointF& position) const {
    const QPointF mm = widget_from_mm().inverted().map(position);
    Vec3 point = pane_.cursor_;
    point[across_] = mm.x();
    point[down_] = mm.y();
    return point;
  }

  [[nodiscard]] QImage picture() const {
    const Volume& volume = *pane_.volume_;
    const double ratio = devicePixelRatioF();
    QImage picture(size() * ratio, QImage::Format_RGB32);
    const Affine voxel_from_volume = volume.volume_from_voxel.inverse();
    const Vec3 corner = voxel_from_volume * point_at({0, 0});
    const Vec3 per_column = voxel_from_volume * point_at({1 / ratio, 0}) - corner;
    const Vec3 per_row = voxel_from_volume * point_at({0, 1 / ratio}) - corner;
    const float low = volume.units == Units::hu ? -400 : 0;
    const float high = std::max(low + 1e-9F, volume.units == Units::hu ? 1100 : volume.highest);
    const double threshold = pane_.threshold_->value();
    for (int y = 0; y < picture.height(); ++y) {
      for (int x = 0; x < picture.width(); ++x) {
        Size3 at{};
        bool inside = true;
        for (int axis = 0; axis < 3; ++axis) {
          at[axis] = static_cast<int>(std::floor(corner[axis] + x * per_column[axis] + y * per_row[axis] + 0.5));
          inside = inside && at[axis] >= 0 && at[axis] < volume.size[axis];
        }
        const float value = inside ? volume(at[0], at[1], at[2]) : low;
        const int grey = static_cast<int>(255 * std::clamp((value - low) / (high - low), 0.0F, 1.0F));
        picture.setPixel(x, y, value < threshold ? qRgb(grey / 2, grey / 6, grey / 5) : qRgb(grey, grey, grey));
      }
    }
    return picture;
  }

  CtPane& pane_;
  int normal_;
  int across_;
  int down_;
  QPointF pressed_;
  std::optional<QRectF> drawn_;
};

CtPane::CtPane(Workspace& workspace) : workspace_(workspace) {
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(2, 2, 2, 2);
  grid->setSpacing(3);
  for (int i = 0; i < 3; ++i) {
    grid->addWidget(new Slice(*this, 2 - i), 0, i);
    grid->setColumnStretch(i, 1);
  }
  auto* whole = new QPushButton("Whole CT");
  whole->setToolTip("Remove the region");
  threshold_->setDecimals(0);
  threshold_->setKeyboardTracking(false);
  threshold_->setSpecialValueText("none");
  threshold_->setToolTip("Voxels below this value are left out of the match");
  grid->addWidget(new QLabel("Threshold"), 1, 0, Qt::AlignRight);
  grid->addWidget(threshold_, 1, 1);
  grid->addWidget(whole, 1, 2);
  connect(whole, &QPushButton::clicked, this, [this] {
    if (workspace_.can_edit() && entry().region) workspace_.document.set_region(std::nullopt);
  });
  connect(threshold_, &QDoubleSpinBox::valueChanged, this, [this](double value) {
    if (workspace_.can_edit())
      workspace_.document.set_threshold(value > threshold_->minimum() ? std::optional(value) : std::nullopt);
  });
  connect(&workspace.document, &Document::changed, this, &CtPane::refresh);
}

const ObjectEntry& CtPane::entry() const {
  return workspace_.document.state().input.objects[workspace_.document.selected()];
}

Eigen::AlignedBox3d CtPane::region() const { return entry().region.value_or(bounds_); }

void CtPane::refresh() {
  const Document& document = workspace_.document;
  if (workspace_.jobs.is_running() && volume_ == document.contents()->whole_volumes[document.selected()]) return;
  volume_ = document.contents()->whole_volumes[document.selected()];
  const Eigen::AlignedBox3d voxels(Vec3::Constant(-0.5),
                                   Vec3(volume_->size[0], volume_->size[1], volume_->size[2]).array() - 0.5);
  if (const Eigen::AlignedBox3d bounds = voxels.transformed(volume_->volume_from_voxel); !bounds.isApprox(bounds_)) {
    bounds_ = bounds;
    cursor_ = document.contents()->shapes[document.selected()].centroid;
  }
  const QSignalBlocker quiet(threshold_);
  threshold_->setRange(volume_->empty_value(), volume_->highest);
  threshold_->setSingleStep(std::max(1.0F, std::round((volume_->highest - volume_->empty_value()) / 50)));
  threshold_->setValue(entry().threshold.value_or(threshold_->minimum()));
  update();
}

}  // namespace rayfit::gui
