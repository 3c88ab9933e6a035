#include "gui/panes/slice_pane.h"

#include <QMouseEvent>

#include "core/image/interpolation.h"
#include "core/image/overlay.h"
#include "gui/panes/marks.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {

SlicePane::SlicePane(Workspace& workspace, Slicing& slicing, int normal)
    : workspace_(workspace),
      slicing_(slicing),
      normal_(normal),
      across_(normal == 0 ? 1 : 0),
      down_(normal == 2 ? 1 : 2) {
  setObjectName(QString("slice%1").arg(normal));
  setMinimumSize(90, 90);
  setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
  setStatusTip(
      "Click moves the slices, and a drag draws the region to match. Wheel steps, Ctrl+wheel zooms, middle button "
      "pans, "
      "right button sets contrast.");
}

const ObjectEntry& SlicePane::entry() const {
  return workspace_.document.state().input.objects[workspace_.document.selected()];
}

/// The head is up.
QTransform SlicePane::widget_from_mm() const {
  const Vec3 size = slicing_.bounds.sizes();
  const double scale = slicing_.zoom * std::min(width() / size[across_], height() / size[down_]);
  return QTransform()
      .translate(width() / 2.0, height() / 2.0)
      .scale(scale, down_ == 2 ? -scale : scale)
      .translate(-slicing_.middle[across_], -slicing_.middle[down_]);
}

QPointF SlicePane::place_of(const Vec3& point) const {
  return widget_from_mm().map(QPointF(point[across_], point[down_]));
}

Vec3 SlicePane::point_at(const QPointF& position) const {
  const QPointF mm = widget_from_mm().inverted().map(position);
  Vec3 point = slicing_.cursor;
  point[across_] = mm.x();
  point[down_] = mm.y();
  return point;
}

Image SlicePane::slice_of(const Volume& volume) const {
  const Affine voxel_from_volume = volume.volume_from_voxel.inverse();
  const auto voxel_at = [&](double x, double y) { return Vec3(voxel_from_volume * point_at({x + 0.5, y + 0.5})); };
  const Eigen::AlignedBox3d box = voxel_box(volume);
  const Vec3 step = voxel_at(1, 0) - voxel_at(0, 0);
  Image slice(width(), height(), volume.empty_value());
  for (int y = 0; y < slice.height; ++y) {
    Vec3 voxel = voxel_at(0, y);
    for (int x = 0; x < slice.width; ++x, voxel += step) {
      if (box.contains(voxel)) slice(x, y) = interpolated(volume.voxels, volume.size, voxel);
    }
  }
  return slice;
}

QImage SlicePane::image() const {
  const Volume& volume = *slicing_.volume;
  const double low = volume.units == Units::hu ? -400 : 0;
  const double span = volume.units == Units::hu ? 1500 : std::max(volume.highest, 1e-9F);
  const Image slice = slice_of(volume);
  QImage image =
      shaded(slice, low + span * slicing_.level, span * slicing_.window).convertToFormat(QImage::Format_RGB32);
  for (int y = 0; entry().threshold && y < slice.height; ++y) {
    for (int x = 0; x < slice.width; ++x) {
      const int grey = qRed(image.pixel(x, y));
      if (volume.grey_scale.stored_of(slice(x, y)) < entry().threshold)
        image.setPixel(x, y, qRgb(grey / 2, grey / 6, grey / 5));
    }
  }
  if (workspace_.document.selected() != 0 || !workspace_.display.look().shows_contours) return image;
  std::size_t index = 0;
  for (const Structure& structure : workspace_.document.contents()->loaded.structures) {
    const QRgb colour = colour_of(structure_colour(index++)).rgb();
    const Image share = slice_of(*structure.mask);
    const auto is_inside = [&](int x, int y) { return share(x, y) > 0.5F; };
    for (int y = 1; y < share.height; ++y) {
      for (int x = 1; x < share.width; ++x) {
        if (is_inside(x, y) != is_inside(x - 1, y) || is_inside(x, y) != is_inside(x, y - 1))
          image.setPixel(x, y, colour);
      }
    }
  }
  return image;
}

void SlicePane::draw_marks(QPainter& painter) const {
  const Document& document = workspace_.document;
  const auto is_in_slice = [&](const Vec3& point) {
    return std::abs(point[normal_] - slicing_.cursor[normal_]) < std::max(2.0, slicing_.volume->spacing().maxCoeff());
  };
  Tags tags(painter, rect().adjusted(14, 18, -14, -22));
  std::map<std::string, ShownPoint> points;
  std::map<std::string, ShownPoint> paths;
  for (const auto& [label, point] : document.scene().objects[document.selected()].points) {
    if (!workspace_.display.look().shows_points) break;
    if (label.ends_with(kPathEntry) || label.ends_with(kPathTip)) paths[label] = {place_of(point)};
    if (is_in_slice(point)) points[label] = {place_of(point)};
  }
  for (const Screw& screw : document.scene().objects[document.selected()].screws) {
    if (!screw.plan || !workspace_.display.look().shows_points) continue;
    paths[screw.name + kPathEntry] = {place_of(screw.plan->entry)};
    paths[screw.name + kPathTip] = {place_of(screw.plan->tip)};
  }
  // A path seldom lies in a slice, so it is only a dim shadow there.
  Tags unnamed(painter, {});
  draw_points(painter, unnamed, paths, colour_of(kPointColour).darker(190));
  draw_points(painter, tags, points, colour_of(kPointColour));
  for (const ScrewOutcome& screw : placed_screws(document, document.selected())) {
    const auto& [base, tip] = screw.placed.value().shaft;
    const double radius = screw.diameter_mm / 2;
    const double slice = slicing_.cursor[normal_];
    if (!workspace_.display.look().shows_points || slice < std::min(base[normal_], tip[normal_]) - radius ||
        slice > std::max(base[normal_], tip[normal_]) + radius)
      continue;
    draw_screw(painter, tags, screw, place_of(base), place_of(tip),
               QLineF(place_of(tip), place_of(tip + radius * Vec3::Unit((normal_ + 1) % 3))).length());
  }
  points.clear();
  int label = 0;
  for (const Pick& pick : document.state().picks) {
    ++label;
    if (is_in_slice(pick.in_volume)) points[std::to_string(label)] = {place_of(pick.in_volume), 4};
  }
  draw_points(painter, tags, points, kLandmark);
  if (const auto& plan = document.contents()->loaded.plan; plan && is_in_slice(plan->isocentre))
    draw_cross(painter, place_of(plan->isocentre), colour_of(kIsocentreColour));
  if (const std::optional<Vec3> point = document.location().point()) {
    draw_cross(painter, place_of(*point), is_in_slice(*point) ? kNeedle : kNeedle.darker(250));
  } else if (const auto ray = document.location().first_ray()) {
    painter.setPen({kNeedle, 1, Qt::DashLine});
    painter.drawLine(place_of((*ray)[0]), place_of((*ray)[1]));
  }
}

void SlicePane::draw_bearings(QPainter& painter) const {
  // A mesh or a stack of images says nothing of how the patient lay.
  const bool is_oriented = !entry().options.material && !extension_of(entry().volume.path()).starts_with(".tif");
  const auto letter = [&](int axis, bool is_positive) {
    return is_oriented ? QString((is_positive ? "LPS" : "RAI")[axis]) : QString(is_positive ? "+" : "−") + "xyz"[axis];
  };
  const QRect box = rect().adjusted(4, 2, -4, -2);
  painter.setPen(kBearing);
  painter.drawText(box, Qt::AlignLeft | Qt::AlignVCenter, letter(across_, false));
  painter.drawText(box, Qt::AlignRight | Qt::AlignVCenter, letter(across_, true));
  painter.drawText(box, Qt::AlignHCenter | Qt::AlignTop, letter(down_, down_ == 2));
  painter.drawText(box, Qt::AlignHCenter | Qt::AlignBottom, letter(down_, down_ != 2));
  painter.setPen(kLabel);
  painter.drawText(box, 0, QString("%1 %2").arg("xyz"[normal_]).arg(slicing_.cursor[normal_], 0, 'f', 1));
  const double scale = widget_from_mm().m11();
  const double mm = round_step(0.35 * width() / scale);
  painter.drawText(box.adjusted(0, 0, 0, -5), Qt::AlignLeft | Qt::AlignBottom, QString("%1 mm").arg(mm));
  painter.fillRect(QRectF(box.left(), box.bottom() - 3, mm * scale, 2), kLabel);
}

void SlicePane::paintEvent(QPaintEvent* /*event*/) {
  if (!slicing_.volume) return;
  const ImageKey key{slicing_.volume,
                     workspace_.document.contents()->recipe,
                     workspace_.display.look().shows_contours,
                     size(),
                     widget_from_mm(),
                     {slicing_.cursor[normal_], slicing_.level, slicing_.window}};
  if (std::exchange(image_key_, key) != key) image_ = image();
  QPainter painter(this);
  painter.drawImage(rect(), image_);
  painter.setRenderHint(QPainter::Antialiasing);
  const QPointF cursor = place_of(slicing_.cursor);
  painter.setPen(QColor(255, 255, 255, 50));
  painter.drawLine(QLineF(cursor.x(), 0, cursor.x(), height()));
  painter.drawLine(QLineF(0, cursor.y(), width(), cursor.y()));
  painter.setPen(kAccent);
  if (drawn_) {
    painter.drawRect(*drawn_);
  } else if (const auto& region = entry().region) {
    painter.drawRect(QRectF(place_of(region->min()), place_of(region->max())));
  }
  draw_marks(painter);
  draw_bearings(painter);
}

void SlicePane::mousePressEvent(QMouseEvent* event) { pressed_ = last_ = event->position(); }

void SlicePane::mouseMoveEvent(QMouseEvent* event) {
  const QPointF from = std::exchange(last_, event->position());
  if (event->buttons().testFlag(Qt::MiddleButton)) {
    slicing_.middle += point_at(from) - point_at(last_);
  } else if (event->buttons().testFlag(Qt::RightButton)) {
    slicing_.window = std::clamp(slicing_.window * std::exp((last_.x() - from.x()) / 200), 0.02, 10.0);
    slicing_.level += slicing_.window * (last_.y() - from.y()) / 300;
  } else if (QLineF(pressed_, last_).length() > 6 && !entry().options.material) {
    drawn_ = QRectF(pressed_, last_);
  }
  parentWidget()->update();
}

void SlicePane::mouseReleaseEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton || !slicing_.volume) return;
  const bool is_drag = std::exchange(drawn_, std::nullopt).has_value();
  if (!is_drag) slicing_.cursor = point_at(event->position());
  parentWidget()->update();
  if (!workspace_.can_edit()) return;
  workspace_.attempt([&] {
    if (!is_drag && workspace_.tool == Tool::landmark) workspace_.document.pick_in_volume(slicing_.cursor);
    if (!is_drag) return;
    Eigen::AlignedBox3d box = entry().region.value_or(slicing_.bounds);
    for (const int axis : {across_, down_}) {
      std::tie(box.min()[axis], box.max()[axis]) =
          std::minmax({point_at(pressed_)[axis], point_at(event->position())[axis]});
    }
    workspace_.document.set_region(box);
  });
}

void SlicePane::wheelEvent(QWheelEvent* event) {
  if (!slicing_.volume) return;
  const double notches = event->angleDelta().y() / 120.0;
  if (event->modifiers().testFlag(Qt::ControlModifier)) {
    const Vec3 fixed = point_at(event->position());
    const double before = std::exchange(slicing_.zoom, std::clamp(slicing_.zoom * std::exp(notches / 5), 0.5, 30.0));
    slicing_.middle = fixed + (slicing_.middle - fixed) * before / slicing_.zoom;
  } else {
    double& place = slicing_.cursor[normal_];
    const double spacing = slicing_.volume->volume_from_voxel.linear().row(normal_).cwiseAbs().maxCoeff();
    place = std::clamp(place + spacing * notches, slicing_.bounds.min()[normal_], slicing_.bounds.max()[normal_]);
  }
  parentWidget()->update();
}

}  // namespace rayfit::gui
