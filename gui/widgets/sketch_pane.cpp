#include "gui/widgets/sketch_pane.h"

#include <QMouseEvent>
#include <QPainter>

#include "core/search/seeds.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {

SketchPane::SketchPane(const Document& document) : document_(document) {
  setMinimumSize(110, 90);
  setToolTip("Sources, beams and bones. Drag to turn.");
  connect(&document, &Document::changed, this, [this] { update(); });
  connect(&document, &Document::opened, this, [this] {
    // No axis of the world means "up", so the first view's image says which way that is.
    const Camera& camera = document_.scene().views[0].camera;
    const Vec3 down = camera.ray_from_pixel().col(1).normalized();
    const Vec3 right = down.cross(camera.axis()).normalized();
    eye_from_world_ << right.transpose(), down.transpose(), right.cross(down).transpose();
    eye_from_world_ = rotation_from_angles({50, 0, 0}) * rotation_from_angles({0, 35, 0}) * eye_from_world_;
  });
}

void SketchPane::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), kBackdrop);
  if (!document_.is_open()) return;
  const auto seen = [&](const Vec3& point) {
    return QPointF(eye_from_world_.row(0).dot(point), eye_from_world_.row(1).dot(point));
  };
  const std::vector<View>& views = document_.scene().views;
  QPolygonF everything;
  std::vector<QPolygonF> detectors;
  for (const View& view : views) {
    const Camera& camera = view.camera;
    const std::optional<Vec2>& spacing = document_.contents()->loaded.calibrations[detectors.size()].pixel_spacing_mm;
    const double depth =
        spacing ? spacing->x() / camera.pixel_pitch().x() : 1.3 * std::abs(camera.depth(expected_place(views)));
    QPolygonF& corners = detectors.emplace_back();
    for (const Vec2& corner :
         {Vec2(0, 0), Vec2(camera.width(), 0), Vec2(camera.width(), camera.height()), Vec2(0, camera.height())}) {
      corners << seen(camera.source() + depth * camera.ray(corner));
    }
    everything << corners << seen(camera.source());
  }
  std::vector<QPolygonF> bones;
  for (const Rigid& pose : document_.shown_poses()) {
    const Shape& shape = document_.contents()->shapes[bones.size()];
    bones.emplace_back();
    for (const Vec3& point : shape.points) bones.back() << seen(pose * point);
    everything << bones.back();
  }
  const QRectF box = everything.boundingRect();
  const double scale =
      std::min((width() - 50) / std::max(box.width(), 1.0), (height() - 30) / std::max(box.height(), 1.0));
  const QTransform fit = QTransform()
                             .translate(width() / 2.0, height() / 2.0)
                             .scale(scale, scale)
                             .translate(-box.center().x(), -box.center().y());

  painter.setRenderHint(QPainter::Antialiasing);
  for (std::size_t i = 0; i < views.size(); ++i) {
    const QPointF source = fit.map(seen(views[i].camera.source()));
    painter.setPen(kFaint);
    for (const QPointF& corner : fit.map(detectors[i])) painter.drawLine(source, corner);
    painter.setPen(kAccent);
    painter.setBrush(QColor(77, 163, 224, 40));
    painter.drawPolygon(fit.map(detectors[i]));
    painter.drawEllipse(source, 3, 3);
    painter.setPen(kLabel);
    painter.drawText(QRectF(source - QPointF(50, 0), QSizeF(100, 18)), Qt::AlignCenter, text_of(views[i].name));
  }
  for (std::size_t i = 0; i < bones.size(); ++i) {
    painter.setPen({colour_of_object(i), 1.3});
    painter.drawPoints(fit.map(bones[i]));
  }
}

void SketchPane::mousePressEvent(QMouseEvent* event) { last_ = event->position(); }

void SketchPane::mouseMoveEvent(QMouseEvent* event) {
  const QPointF moved = event->position() - last_;
  last_ = event->position();
  eye_from_world_ = rotation_from_angles({moved.y(), -moved.x(), 0}) * eye_from_world_;
  update();
}

}  // namespace rayfit::gui
