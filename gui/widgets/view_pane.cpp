#include "gui/widgets/view_pane.h"

#include <QMouseEvent>
#include <QPainter>

#include "gui/widgets/theme.h"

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
  connect(&workspace.display, &Display::layers_changed, this, [this] { update(); });
}

QTransform ViewPane::widget_from_pixel() const {
  const Camera& camera = view().camera;
  const Vec2 pitch = camera.pixel_pitch();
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

Vec3 ViewPane::centroid() const {
  const Document& document = workspace_.document;
  return document.shown_poses()[document.selected()] * document.contents()->shapes[document.selected()].centroid;
}

void ViewPane::reset_view() {
  zoom_ = window_ = 1;
  level_ = 0.5;
  pan_ = {};
  shade();
}

void ViewPane::shade() {
  if (view_ >= std::ssize(workspace_.display.xrays())) return;
  const Image& xray = workspace_.display.xrays()[view_];
  shaded_ = QImage(xray.width, xray.height, QImage::Format_Grayscale8);
  for (int y = 0; y < xray.height; ++y) {
    std::transform(xray.row(y), xray.row(y) + xray.width, shaded_.scanLine(y), [&](float value) {
      return static_cast<uchar>(255 * std::clamp(0.5 + (value - level_) / window_, 0.0, 1.0));
    });
  }
  masked_ = {};
  if (const Image* mask = view().mask.get()) {
    masked_ = QImage(mask->width, mask->height, QImage::Format_ARGB32_Premultiplied);
    for (int y = 0; y < mask->height; ++y) {
      std::transform(mask->row(y), mask->row(y) + mask->width, reinterpret_cast<QRgb*>(masked_.scanLine(y)),
                     [](float kept) { return kept > 0 ? 0 : qRgba(70, 15, 20, 110); });
    }
  }
  update();
}

void ViewPane::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), kBackdrop);
  painter.setRenderHints(QPainter::SmoothPixmapTransform | QPainter::Antialiasing);
  const QTransform transform = widget_from_pixel();
  const QRectF field = transform.mapRect(QRectF(-0.5, -0.5, view().camera.width(), view().camera.height()));
  painter.drawImage(field, shaded_);
  if (view_ < std::ssize(workspace_.display.layers())) {
    const QImage& layer = workspace_.display.layers()[view_];
    painter.drawImage(field, layer);
    // Edges a pixel wide fade when they are shrunk.
    const bool is_shrunk = layer.width() > 1.3 * field.width() * devicePixelRatioF();
    for (const QPointF& offset : {QPointF(0.5, 0), QPointF(0, 0.5)}) {
      if (is_shrunk && workspace_.display.mode() == Mode::edges) painter.drawImage(field.translated(offset), layer);
    }
  }
  painter.drawImage(field, masked_);
  painter.strokePath(stroke_, brush_pen(QColor(200, 60, 70, 130)));

  painter.setPen({kLandmark, 1.5});
  int label = 0;
  for (const Pick& pick : workspace_.document.state().picks) {
    ++label;
    if (!pick.pixels.contains(view_)) continue;
    const QPointF at = transform.map(QPointF(pick.pixels.at(view_).x(), pick.pixels.at(view_).y()));
    painter.drawEllipse(at, 5, 5);
    painter.drawText(at + QPointF(8, -6), QString::number(label));
  }
  const QString name = text_of(view().name);
  const QRect tag = painter.fontMetrics().boundingRect(name).marginsAdded({6, 2, 6, 2});
  painter.fillRect(QRect({4, 4}, tag.size()), QColor(0, 0, 0, 210));
  painter.setPen(hasFocus() ? kAccent : kLabel);
  painter.drawText(QRect({4, 4}, tag.size()), Qt::AlignCenter, name);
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
  } else if (event->buttons().testFlag(Qt::LeftButton) && workspace_.tool == Tool::move && workspace_.can_edit()) {
    return drag_pose(from, last_, event->modifiers());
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
  // The pane shows the corrected picture, but a mask is of the stored one.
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

void ViewPane::drag_pose(const QPointF& from, const QPointF& to, Qt::KeyboardModifiers keys) {
  const Camera& camera = view().camera;
  const Vec3 centre = centroid();
  const double depth = std::max(camera.depth(centre), 10.0);
  const auto arm = [&](const QPointF& position) {
    return Vec3(camera.source() + depth * camera.ray(pixel_at(position)) - centre);
  };
  const Vec3 shift = arm(to) - arm(from);
  if (keys.testFlag(Qt::ShiftModifier)) {
    const double angle = std::atan2(arm(from).cross(arm(to)).dot(camera.axis()), arm(from).dot(arm(to)));
    move_by(Vec3::Zero(), angle * camera.axis(), gesture_);
  } else if (keys.testFlag(Qt::ControlModifier)) {
    move_by(Vec3::Zero(), radians(0.3) * QLineF(from, to).length() * shift.normalized().cross(camera.axis()), gesture_);
  } else {
    move_by(shift, Vec3::Zero(), gesture_);
  }
}

void ViewPane::move_by(const Vec3& shift, const Vec3& turn, int gesture) {
  Document& document = workspace_.document;
  document.move(
      motion_about(centroid(), rotation_from_vector(turn), shift) * document.shown_poses()[document.selected()],
      gesture);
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
  const Vec3 right = camera.ray_from_pixel().col(0).normalized();
  const Vec3 down = camera.ray_from_pixel().col(1).normalized();
  const std::map<int, Vec3> directions{
      {Qt::Key_Left, -right}, {Qt::Key_Right, right},          {Qt::Key_Up, -down},
      {Qt::Key_Down, down},   {Qt::Key_PageUp, camera.axis()}, {Qt::Key_PageDown, -camera.axis()}};
  if (!directions.contains(event->key()) || !workspace_.can_edit()) return QWidget::keyPressEvent(event);
  if (!event->isAutoRepeat()) gesture_ = next_gesture();
  const Vec3 step = (event->modifiers().testFlag(Qt::ShiftModifier) ? 0.1 : 1) * directions.at(event->key());
  if (!event->modifiers().testFlag(Qt::ControlModifier)) return move_by(step, Vec3::Zero(), gesture_);
  const bool in_plane = event->key() == Qt::Key_PageUp || event->key() == Qt::Key_PageDown;
  move_by(Vec3::Zero(), radians(1) * (in_plane ? step : step.cross(camera.axis())), gesture_);
}

}  // namespace rayfit::gui
