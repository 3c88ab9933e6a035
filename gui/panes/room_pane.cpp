#include "gui/panes/room_pane.h"

#include <QMouseEvent>

#include "core/image/overlay.h"
#include "gui/panes/marks.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {
namespace {

QPointF seen(const Affine& widget_from_world, const Vec3& point) {
  return point_of((widget_from_world * point).head<2>());
}

/// Each disc that faces the eye becomes a square, lit from the eye.
void splat(const Surface& surface, const Affine& widget_from_volume, const QColor& colour, QImage& image,
           Image& depth) {
  const Eigen::Matrix<float, 3, 4> transform = widget_from_volume.affine().cast<float>();
  const float scale = transform.col(0).norm();
  const Eigen::Vector3f to_eye = -transform.row(2).head<3>() / scale;
  const int side = std::clamp(static_cast<int>(std::ceil(1.3F * scale * surface.spacing_mm)), 1, 40);
  std::array<QRgb, 256> shades{};
  for (int i = 0; i < 256; ++i) shades[i] = colour.darker(100 * 320 / (64 + i)).rgb();
  auto* pixels = reinterpret_cast<QRgb*>(image.bits());
  for (const Surface::Disc& disc : surface.discs) {
    const float light = disc.normal.dot(to_eye);
    if (light < 0) continue;
    const Eigen::Vector3f at = transform.leftCols<3>() * disc.place + transform.col(3);
    if (!(at.head<2>().cwiseAbs().maxCoeff() < 1e5F)) continue;
    const int left = static_cast<int>(at.x()) - side / 2;
    const int top = static_cast<int>(at.y()) - side / 2;
    for (int y = std::max(top, 0); y < std::min(top + side, depth.height); ++y) {
      for (int x = std::max(left, 0); x < std::min(left + side, depth.width); ++x) {
        if (at.z() >= depth(x, y)) continue;
        depth(x, y) = at.z();
        pixels[y * depth.width + x] = shades[std::min(static_cast<int>(255 * light), 255)];
      }
    }
  }
}

}  // namespace

RoomPane::RoomPane(const Workspace& workspace) : workspace_(workspace) {
  setObjectName("room");
  setMinimumSize(110, 90);
  setStatusTip("Drag turns the scene, and the wheel zooms out to the sources.");
  connect(&workspace.document, &Document::opened, this, &RoomPane::reset_view);
  connect(&workspace.display, &Display::layers_changed, this, [this] { update(); });
  connect(&workspace.document, &Document::changed, this, [this] { update(); });
}

void RoomPane::reset_view() {
  eye_from_first_view_ = rotation_from_angles({25, 0, 0}) * rotation_from_angles({0, 30, 0});
  zoom_ = 1;
  update();
}

Affine RoomPane::widget_from_world() const {
  const Document& document = workspace_.document;
  const Poses poses = document.shown_poses();
  Eigen::AlignedBox3d box;
  for (std::size_t i = 0; i < poses.size(); ++i) {
    box.extend(poses[i] * document.contents()->centroid(i));
    for (const Vec3& point : document.contents()->bodies[i]->survey.shape.few_points()) box.extend(poses[i] * point);
  }
  // A point that the beams fix keeps the scene still while the objects move.
  const Vec3 middle =
      document.has_cameras() ? where_views_cross(document.views()).value_or(box.center()) : box.center();
  const double reach = std::max(0.6 * box.diagonal().norm(), 40.0) + 0.5 * (box.center() - middle).norm();
  // No axis of the world means "up", so the first view's image says which way that is.
  const Camera& camera = document.views()[0].camera;
  const Vec3 down = camera.pixel_steps(1).col(1).normalized();
  const Vec3 right = down.cross(camera.axis()).normalized();
  Mat3 first_view_from_world;
  first_view_from_world << right.transpose(), down.transpose(), right.cross(down).transpose();
  Affine transform = Affine::Identity();
  transform.linear() = zoom_ * std::min(width(), height()) / (2 * reach) * eye_from_first_view_ * first_view_from_world;
  transform.translation() = Vec3(width() / 2.0, height() / 2.0, 0) - transform.linear() * middle;
  return transform;
}

void RoomPane::draw_beams(QPainter& painter, const Affine& widget_from_world) const {
  const Document& document = workspace_.document;
  const Vec3 centroid = document.poses()[0] * document.contents()->centroid(0);
  for (std::size_t i = 0; i < document.views().size(); ++i) {
    if (document.switches().hidden_views.contains(i)) continue;
    const Camera& camera = document.views()[i].camera;
    const std::optional<Vec2>& spacing = document.contents()->loaded.calibrations[i].pixel_spacing_mm;
    const double depth = spacing ? camera.detector_depth(*spacing) : 1.3 * std::abs(camera.depth(centroid));
    const QPointF source = seen(widget_from_world, camera.source());
    QPolygonF detector;
    painter.setPen(QColor(77, 163, 224, 110));
    for (const Vec2& corner :
         {Vec2(0, 0), Vec2(camera.width(), 0), Vec2(camera.width(), camera.height()), Vec2(0, camera.height())}) {
      detector << seen(widget_from_world, camera.point_at(corner, depth));
      painter.drawLine(seen(widget_from_world, camera.source(corner)), detector.back());
    }
    painter.setPen(kAccent);
    painter.setBrush(QColor(77, 163, 224, 35));
    painter.drawPolygon(detector);
    painter.drawEllipse(source, 3, 3);
    painter.setPen(kLabel);
    painter.drawText(QRectF(source - QPointF(150, -3), QSizeF(300, 18)), Qt::AlignCenter,
                     text_of(document.contents()->titles[i]));
  }
}

QImage RoomPane::surfaces(const Affine& widget_from_world) const {
  const Document& document = workspace_.document;
  QImage image(size(), QImage::Format_ARGB32_Premultiplied);
  image.fill(0);
  Image depth(width(), height(), std::numeric_limits<float>::max());
  const auto add = [&](std::size_t object, const Rigid& pose, const QColor& colour) {
    if (!document.switches().hidden_objects.contains(object))
      splat(document.contents()->bodies[object]->surface, widget_from_world * pose, colour, image, depth);
  };
  const Poses poses = document.shown_poses();
  for (std::size_t i = 0; i < poses.size(); ++i) add(i, poses[i], colour_of_object(i).lighter(140));
  if (const Rival* rival = document.shown_rival())
    add(document.selected(), rival->world_from_volume, colour_of(kRivalColour));
  return image;
}

void RoomPane::paintEvent(QPaintEvent* /*event*/) {
  const Document& document = workspace_.document;
  QPainter painter(this);
  painter.fillRect(rect(), kBackdrop);
  if (!document.is_open()) return;
  const Affine transform = widget_from_world();
  painter.setRenderHint(QPainter::Antialiasing);
  if (document.has_cameras()) draw_beams(painter, transform);
  painter.drawImage(0, 0, surfaces(transform));
  for (int i = 0; workspace_.display.look().shows_points && i < std::ssize(document.scene().objects); ++i) {
    std::map<std::string, ShownPoint> points;
    for (const auto& [label, point] : placed_points(document, i)) points[label] = {seen(transform, point.world)};
    if (!document.switches().hidden_objects.contains(i)) draw_points(painter, points, colour_of(kPointColour));
  }
  if (document.contents()->loaded.plan) draw_cross(painter, seen(transform, Vec3::Zero()), colour_of(kIsocentreColour));
  if (const Location& location = document.location(); location.point())
    draw_cross(painter, seen(transform, JsonValue(location.json)["world"].numbers(3)), kNeedle);
}

void RoomPane::mousePressEvent(QMouseEvent* event) { last_ = event->position(); }

void RoomPane::mouseMoveEvent(QMouseEvent* event) {
  const QPointF moved = event->position() - std::exchange(last_, event->position());
  eye_from_first_view_ = rotation_from_angles({moved.y(), -moved.x(), 0}) * eye_from_first_view_;
  update();
}

void RoomPane::wheelEvent(QWheelEvent* event) {
  zoom_ = std::clamp(zoom_ * std::exp(event->angleDelta().y() / 500.0), 0.02, 8.0);
  update();
}

}  // namespace rayfit::gui
