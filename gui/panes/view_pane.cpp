#include "gui/panes/view_pane.h"

#include <QMouseEvent>
#include <QPainter>

#include "gui/document/hand.h"
#include "gui/panes/marks.h"

namespace rayfit::gui {
namespace {

int next_gesture() {
  static int count = 0;
  return ++count;
}

}  // namespace

ViewPane::ViewPane(Workspace& workspace, int view) : workspace_(workspace), view_(view) {
  setObjectName(QString("view%1").arg(view));
  setFocusPolicy(Qt::StrongFocus);
  setMinimumSize(160, 160);
  setAttribute(Qt::WA_OpaquePaintEvent);
  connect(&workspace.display, &Display::xrays_changed, this, &ViewPane::shade);
  setMouseTracking(true);
  connect(&workspace.display, &Display::layers_changed, this, [this] { update(); });
  connect(&workspace.document, &Document::changed, this, [this] { update(); });
  shade();
}

QTransform ViewPane::widget_from_pixel() const {
  const Camera& camera = view().camera;
  const Vec2 pitch = view().pixel_shape();
  const double scale =
      zoom_ * std::min(width() / (pitch.x() * camera.width()), height() / (pitch.y() * camera.height()));
  return QTransform()
      .translate(width() / 2.0 + pan_.x(), height() / 2.0 + pan_.y())
      .scale(scale * pitch.x(), scale * pitch.y())
      .translate(-camera.middle().x(), -camera.middle().y());
}

Vec2 ViewPane::pixel_at(const QPointF& position) const {
  const QPointF pixel = widget_from_pixel().inverted().map(position);
  return {pixel.x(), pixel.y()};
}

QPointF ViewPane::place_of(const Vec3& point) const {
  return widget_from_pixel().map(point_of(view().camera.project(point)));
}

Vec3 ViewPane::pivot() const {
  const Document& document = workspace_.document;
  const Camera& camera = view().camera;
  const Vec3 centroid =
      document.shown_poses()[document.selected()] * document.contents()->centroid(document.selected());
  return camera.sees(centroid) ? centroid : camera.point_at(camera.middle(), std::max(camera.depth(centroid), 10.0));
}

bool ViewPane::can_move() const {
  const Document& document = workspace_.document;
  return workspace_.can_edit() && document.has_cameras() &&
         !document.switches().hidden_objects.contains(document.selected());
}

void ViewPane::reset_view() {
  zoom_ = window_ = 1;
  level_ = 0.5;
  pan_ = {};
  shade();
}

QPen ViewPane::brush_pen(const QColor& colour) const {
  return {colour, std::min(width(), height()) / 14.0, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin};
}

void ViewPane::mousePressEvent(QMouseEvent* event) {
  last_ = event->position();
  gesture_ = next_gesture();
  if (event->button() != Qt::LeftButton || !workspace_.can_edit()) return;
  if (workspace_.tool == Tool::landmark)
    workspace_.attempt([&] { workspace_.document.pick_in_view(view_, pixel_at(last_)); });
  if (workspace_.tool == Tool::needle)
    workspace_.attempt([&] { workspace_.document.click_in_view(view_, pixel_at(last_)); });
  grip_ = event->modifiers().testFlag(Qt::ShiftModifier)     ? Grip::turn
          : event->modifiers().testFlag(Qt::ControlModifier) ? Grip::tilt
                                                             : Handles(place_of(pivot())).grip_at(last_);
  if (workspace_.tool == Tool::mask) {
    stroke_ = QPainterPath(last_);
    stroke_.lineTo(last_ + QPointF(0.1, 0));
    update();
  }
}

void ViewPane::mouseMoveEvent(QMouseEvent* event) {
  const QPointF from = std::exchange(last_, event->position());
  const QPointF moved = last_ - from;
  if (event->buttons().testFlag(Qt::MiddleButton)) {
    pan_ += moved;
  } else if (event->buttons().testFlag(Qt::RightButton)) {
    window_ = std::clamp(window_ * std::exp(moved.x() / 200), 0.02, 10.0);
    level_ += window_ * moved.y() / 300;
    shade();
  } else if (!stroke_.isEmpty()) {
    stroke_.lineTo(last_);
  } else if (event->buttons() == Qt::NoButton) {
    const Grip grip = Handles(place_of(pivot())).grip_at(last_);
    if (std::exchange(grip_, grip) == grip) return;
  } else if (workspace_.tool == Tool::move && can_move() && !moved.isNull()) {
    drag_pose(from, last_);
  }
  update();
}

void ViewPane::mouseReleaseEvent(QMouseEvent* event) {
  if (stroke_.isEmpty()) return;
  workspace_.attempt([&] { apply_stroke(event->modifiers().testFlag(Qt::ShiftModifier)); });
  stroke_ = {};
  update();
}

void ViewPane::apply_stroke(bool restores) {
  const Camera& camera = view().camera;
  QImage covered(camera.width(), camera.height(), QImage::Format_Alpha8);
  covered.fill(0);
  QPainter painter(&covered);
  painter.setTransform(widget_from_pixel().inverted() * QTransform::fromTranslate(0.5, 0.5));
  painter.strokePath(stroke_, brush_pen(Qt::black));
  painter.end();
  // The pane shows the corrected image, but a mask is of the stored one.
  const auto is_covered = [&, distortion = view().distortion](const Vec2& stored) {
    const Vec2 shown = (distortion ? distortion->corrected(stored) : stored).array().round();
    const QPoint at = shown.allFinite() ? QPointF(shown.x(), shown.y()).toPoint() : QPoint(-1, -1);
    return covered.valid(at) && covered.constScanLine(at.y())[at.x()] > 0;
  };
  // The file, not the view's mask: an earlier stroke may still be on its way there.
  const std::optional<Source>& file = workspace_.document.state().input.views[view_].mask;
  Image mask = file ? XrayFile(*file).read_stored(0) : Image(camera.width(), camera.height(), 1);
  for (int y = 0; y < mask.height; ++y) {
    for (int x = 0; x < mask.width; ++x) mask(x, y) = (is_covered(Vec2(x, y)) ? restores : mask(x, y) > 0) ? 1 : 0;
  }
  workspace_.document.set_mask(view_, workspace_.storage.keep_mask(mask));
}

void ViewPane::drag_pose(const QPointF& from, const QPointF& to) {
  const Camera& camera = view().camera;
  const Vec3 centre = pivot();
  if (grip_ == Grip::shift) {
    const Vec2 pixel = pixel_at(place_of(centre) + to - from);
    return move_by(dragged_place(workspace_.document.views(), view_, centre, pixel) - centre, Vec3::Zero());
  }
  const auto arm = [&](const QPointF& position) {
    return Vec3(camera.point_at(pixel_at(position), camera.depth(centre)) - centre);
  };
  if (grip_ == Grip::turn) {
    const double angle = std::atan2(arm(from).cross(arm(to)).dot(camera.axis()), arm(from).dot(arm(to)));
    return move_by(Vec3::Zero(), angle * camera.axis());
  }
  const QPointF end(grip_ == Grip::tilt_upwards ? from.x() : to.x(), grip_ == Grip::tilt_sideways ? from.y() : to.y());
  move_by(Vec3::Zero(),
          radians(0.3) * QLineF(from, end).length() * (arm(end) - arm(from)).normalized().cross(camera.axis()));
}

void ViewPane::move_by(const Vec3& shift, const Vec3& turn) {
  Document& document = workspace_.document;
  workspace_.attempt([&] {
    document.move(
        motion_about(pivot(), rotation_from_vector(turn), shift) * document.shown_poses()[document.selected()],
        gesture_);
  });
}

void ViewPane::wheelEvent(QWheelEvent* event) {
  const double zoom = std::clamp(zoom_ * std::exp(event->angleDelta().y() / 600.0), 0.3, 40.0);
  const QPointF from_middle = event->position() - QPointF(width(), height()) / 2;
  pan_ = from_middle + (pan_ - from_middle) * zoom / zoom_;
  zoom_ = zoom;
  update();
}

void ViewPane::keyPressEvent(QKeyEvent* event) {
  const Camera& camera = view().camera;
  const Vec3 right = camera.pixel_steps(1).col(0).normalized();
  const Vec3 down = camera.pixel_steps(1).col(1).normalized();
  const std::map<int, Vec3> directions{
      {Qt::Key_Left, -right}, {Qt::Key_Right, right},          {Qt::Key_Up, -down},
      {Qt::Key_Down, down},   {Qt::Key_PageUp, camera.axis()}, {Qt::Key_PageDown, -camera.axis()}};
  if (!directions.contains(event->key()) || !can_move()) return QWidget::keyPressEvent(event);
  if (!event->isAutoRepeat()) gesture_ = next_gesture();
  const Vec3 step = (event->modifiers().testFlag(Qt::ShiftModifier) ? 0.1 : 1) * directions.at(event->key());
  if (!event->modifiers().testFlag(Qt::ControlModifier)) return move_by(step, Vec3::Zero());
  const bool in_plane = event->key() == Qt::Key_PageUp || event->key() == Qt::Key_PageDown;
  move_by(Vec3::Zero(), radians(1) * (in_plane ? step : step.cross(camera.axis())));
}

}  // namespace rayfit::gui
