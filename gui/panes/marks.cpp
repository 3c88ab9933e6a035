#include "gui/panes/marks.h"

#include <QPainterPath>

#include "core/image/overlay.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {

void draw_points(QPainter& painter, const std::map<std::string, ShownPoint>& points, const QColor& colour) {
  painter.setBrush(Qt::NoBrush);
  for (const auto& [label, point] : points) {
    const std::string path = label.substr(0, label.rfind(':'));
    const auto tip = label.ends_with(kPathEntry) ? points.find(path + kPathTip) : points.end();
    const bool is_tip = label.ends_with(kPathTip) && points.contains(path + kPathEntry);
    // Over a dark edge, which keeps it visible on any grey.
    for (const QPen& pen : {QPen(QColor(0, 0, 0, 160), 3), QPen(colour, 1.3)}) {
      painter.setPen(pen);
      painter.drawEllipse(point.place, std::max(point.radius, 3.0), std::max(point.radius, 3.0));
      if (tip != points.end()) painter.drawLine(point.place, tip->second.place);
    }
    if (!is_tip)
      draw_tag(painter, point.place.toPoint() + QPoint(7, -22), text_of(tip != points.end() ? path : label), colour);
  }
}

void draw_screw(QPainter& painter, const ScrewOutcome& screw, const QPointF& base, const QPointF& tip, double radius) {
  const QColor colour = screw.verdict == Verdict::trusted ? colour_of(kScrewColour) : colour_of(screw.verdict);
  const QLineF axis(base, tip);
  QPainterPath outline;
  outline.addRoundedRect(-radius * (axis.length() < 2 * radius ? 1 : 0), -radius, std::max(axis.length(), 2 * radius),
                         2 * radius, radius, radius);
  outline = QTransform::fromTranslate(base.x(), base.y()).rotate(-axis.angle()).map(outline);
  for (const QPen& pen : {QPen(QColor(0, 0, 0, 160), 3), QPen(colour, 1.3)}) painter.strokePath(outline, pen);
  const std::optional<Breach>& breach = screw.placed.value().breach;
  draw_tag(painter, base.toPoint() + QPoint(7, -22),
           text_of(breach ? fmt::format("{}: {}", screw.name, breach->grade()) : screw.name), colour);
}

void draw_cross(QPainter& painter, const QPointF& place, const QColor& colour) {
  for (const QPen& pen : {QPen(QColor(0, 0, 0, 160), 3.5), QPen(colour, 1.5)}) {
    painter.setPen(pen);
    for (const QPointF& way : {QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)})
      painter.drawLine(place + 3 * way, place + 10 * way);
  }
}

void draw_tag(QPainter& painter, const QPoint& corner, const QString& text, const QColor& colour) {
  const QRect box(corner, painter.fontMetrics().size(0, text) + QSize(8, 2));
  painter.fillRect(box, QColor(0, 0, 0, 225));
  painter.setPen(colour);
  painter.drawText(box, Qt::AlignCenter, text);
}

std::vector<ScrewOutcome> placed_screws(const Document& document, int object) {
  const ObjectOutcome* found = document.outcome(object);
  if (found == nullptr || document.is_previewing()) return {};
  std::vector<ScrewOutcome> screws = found->screws;
  std::erase_if(screws, [](const ScrewOutcome& screw) { return !screw.placed; });
  return screws;
}

std::map<std::string, PlacedPoint> placed_points(const Document& document, int object) {
  const ObjectOutcome* found = document.outcome(object);
  if (found != nullptr && !found->points.empty() && !document.is_previewing()) return found->points;
  std::map<std::string, PlacedPoint> points;
  const Rigid pose = document.shown_poses()[object];
  for (const auto& [label, place] : document.scene().objects[object].points) points[label].world = pose * place;
  return points;
}

}  // namespace rayfit::gui
