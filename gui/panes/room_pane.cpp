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

QRgb colour_at_distance(double mm, double nearest_mm) {
  const auto [red, green, blue] = colour_of_distance(mm, nearest_mm);
  return qRgb(red, green, blue);
}

}  // namespace

RoomPane::RoomPane(Workspace& workspace) : workspace_(workspace) {
  setObjectName("room");
  setMinimumSize(110, 90);
  setStatusTip(
      "Drag rotates the scene, and the wheel zooms out to the sources. A double click makes a point on a surface.");
  connect(&workspace.document, &Document::opened, this, &RoomPane::reset_view);
  connect(&workspace.display, &Display::layers_changed, this, &RoomPane::redraw);
  connect(&workspace.document, &Document::changed, this, &RoomPane::redraw);
  connect(&workspace.measurer, &Measurer::measured, this, &RoomPane::redraw);
}

void RoomPane::redraw() {
  is_raster_stale_ = true;
  update();
}

void RoomPane::reset_view() {
  eye_from_first_view_ = rotation_from_angles({25, 0, 0}) * rotation_from_angles({0, 30, 0});
  zoom_ = 1;
  redraw();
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
  // Small bodies are followed instead, or they would be specks.
  const Vec3 crossing =
      document.has_cameras() ? where_views_cross(document.views()).value_or(box.center()) : box.center();
  const Vec3 middle = document.is_sequence() || (crossing - box.center()).norm() > 0.3 * box.diagonal().norm()
                          ? box.center()
                          : crossing;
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

void RoomPane::draw_beams(QPainter& painter, Tags& tags, const Affine& widget_from_world) const {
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
    tags.add(source, 3, text_of(document.contents()->titles[i]), kLabel);
  }
}

void RoomPane::draw_surfaces(const Affine& widget_from_world) {
  const Document& document = workspace_.document;
  raster_ = Raster(size() * fineness());
  const Affine pixel_from_world = Eigen::Scaling(fineness()) * widget_from_world;
  const Poses poses = document.shown_poses();
  std::set<std::size_t> done = document.switches().hidden_objects;
  const bool shows_maps =
      workspace_.display.look().shows_joints && !document.is_previewing() && document.live_track().empty();
  for (const DistanceMap& map : workspace_.measurer.maps()) {
    if (!shows_maps || document.switches().hidden_objects.contains(map.object)) continue;
    if (map.is_own_surface && !done.insert(map.object).second) continue;
    raster_.draw(map.contact->mesh(map.end), map.normals, pixel_from_world * poses[map.object],
                 static_cast<int>(map.object), [&](std::size_t vertex) {
                   const double mm = map.distances[vertex];
                   return mm < map.nearest_mm + kColouredMm ? colour_at_distance(mm, map.nearest_mm)
                                                            : qRgb(205, 210, 216);
                 });
  }
  const auto add = [&](std::size_t object, const Rigid& pose, int owner, const QColor& colour) {
    const Body& body = *document.contents()->bodies[object];
    raster_.draw(*body.surface, body.normals, pixel_from_world * pose, owner,
                 [rgb = colour.rgb()](std::size_t) { return rgb; });
  };
  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (!done.contains(i)) add(i, poses[i], static_cast<int>(i), colour_of_object(i).lighter(150));
  }
  if (const Rival* rival = document.shown_rival();
      rival != nullptr && !document.switches().hidden_objects.contains(document.selected()))
    add(document.selected(), rival->world_from_volume, -1, colour_of(kRivalColour));
}

void RoomPane::draw_frames(QPainter& painter, Tags& tags, const Affine& widget_from_world) const {
  constexpr std::array<QRgb, 3> kColours{0xFF6A5A, 0x5CE080, 0x5DA8FF};
  const Document& document = workspace_.document;
  const Poses poses = document.shown_poses();
  const Measures* measures = workspace_.measurer.measures();
  const double length_mm = 0.2 * std::min(width(), height()) / widget_from_world.linear().col(0).norm();
  for (std::size_t i = 0; i < document.contents()->loaded.joints.size(); ++i) {
    const Joint& joint = measures != nullptr ? measures->joints[i].joint : document.contents()->loaded.joints[i];
    for (const int end : {0, 1}) {
      const std::size_t object = end == 0 ? joint.parent : joint.child;
      if (document.switches().hidden_objects.contains(object) || (end == 1 && joint.awaited_frame)) continue;
      const Affine frame = widget_from_world * poses[object] *
                           (end == 0 ? joint.parent_volume_from_anatomy : joint.child_volume_from_anatomy);
      for (int axis = 0; axis < 3; ++axis) {
        const QLineF line(
            seen(frame, Vec3::Zero()),
            seen(frame, length_mm * (joint.entry.preset ? joint.as_right(Vec3::Unit(axis)) : Vec3::Unit(axis))));
        for (const QPen& pen : {QPen(QColor(0, 0, 0, 160), 4), QPen(QColor(kColours[axis]), 2)}) {
          painter.setPen(pen);
          painter.drawLine(line);
        }
        if (std::cmp_equal(object, document.selected()))
          tags.add(line.p2(), 0, text_of(joint.direction_names()[axis]), kColours[axis]);
      }
    }
    for (std::size_t k = 0; k < joint.attachments.size(); ++k) {
      const QLineF line(seen(widget_from_world * poses[joint.parent], joint.attachments[k][0]),
                        seen(widget_from_world * poses[joint.child], joint.attachments[k][1]));
      painter.setPen({kNeedle, 2});
      painter.drawLine(line);
      tags.add(line.center(), 0, text_of(joint.entry.distances[k].name), kNeedle);
    }
  }
}

void RoomPane::draw_scale(QPainter& painter, Tags& tags) const {
  const std::vector<DistanceMap>& maps = workspace_.measurer.maps();
  if (maps.empty() || !workspace_.document.live_track().empty()) return;
  const double nearest = maps[0].nearest_mm;
  const QRect text =
      draw_tag(painter, {4, height() - fontMetrics().height() - 12},
               QString("gap %1 to %2 mm").arg(nearest, 0, 'f', 1).arg(nearest + kColouredMm, 0, 'f', 1), kLabel);
  for (int x = 0; x < text.width(); ++x)
    painter.fillRect(text.left() + x, text.bottom() + 1, 1, 6, colour_at_distance(kColouredMm * x / text.width(), 0));
  tags.keep_free(text.adjusted(0, 0, 0, 8));
}

void RoomPane::paintEvent(QPaintEvent* /*event*/) {
  const Document& document = workspace_.document;
  QPainter painter(this);
  painter.fillRect(rect(), kBackdrop);
  if (!document.is_open()) return;
  const Affine transform = widget_from_world();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setRenderHint(QPainter::SmoothPixmapTransform);
  Tags tags(painter, rect());
  if (document.has_cameras()) draw_beams(painter, tags, transform);
  if (std::exchange(is_raster_stale_, false)) draw_surfaces(transform);
  painter.drawImage(rect(), raster_.image());
  if (workspace_.display.look().shows_joints) {
    draw_frames(painter, tags, transform);
    draw_scale(painter, tags);
  }
  for (int i = 0; workspace_.display.look().shows_points && i < std::ssize(document.scene().objects); ++i) {
    std::map<std::string, ShownPoint> points;
    for (const auto& [label, point] : placed_points(document, i)) points[label] = {seen(transform, point.world)};
    if (!document.switches().hidden_objects.contains(i)) draw_points(painter, tags, points, colour_of(kPointColour));
  }
  if (document.contents()->loaded.plan) draw_cross(painter, seen(transform, Vec3::Zero()), colour_of(kIsocentreColour));
  if (const Location& location = document.location(); location.point())
    draw_cross(painter, seen(transform, JsonValue(location.json)["world"].numbers(3)), kNeedle);
}

void RoomPane::mousePressEvent(QMouseEvent* event) { last_ = event->position(); }

void RoomPane::mouseMoveEvent(QMouseEvent* event) {
  const QPointF moved = event->position() - std::exchange(last_, event->position());
  eye_from_first_view_ = rotation_from_angles({moved.y(), -moved.x(), 0}) * eye_from_first_view_;
  redraw();
}

void RoomPane::mouseDoubleClickEvent(QMouseEvent* event) {
  const QPoint pixel = (event->position() * fineness()).toPoint();
  const std::optional<std::pair<int, double>> hit = raster_.pick(pixel);
  if (!hit || hit->first < 0 || !workspace_.can_edit()) return;
  const Affine widget_from_volume = widget_from_world() * workspace_.document.shown_poses()[hit->first];
  ask_to_add_point(workspace_, this, hit->first,
                   widget_from_volume.inverse() * (Vec3(pixel.x(), pixel.y(), hit->second) / fineness()));
}

void RoomPane::wheelEvent(QWheelEvent* event) {
  zoom_ = std::clamp(zoom_ * std::exp(event->angleDelta().y() / 500.0), 0.02, 8.0);
  redraw();
}

}  // namespace rayfit::gui
