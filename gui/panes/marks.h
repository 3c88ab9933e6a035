#pragma once

#include <QPainter>

#include "core/image/marks.h"
#include "gui/document/document.h"

// What several panes draw alike.
namespace rayfit::gui {

inline QPointF point_of(const Vec2& vector) { return {vector.x(), vector.y()}; }

/// One of an object's points, where the panes show it.
struct ShownPoint {
  QPointF place;
  double radius = 0;  ///< in the widget's pixels; 0 if it is not known
};

/// Rings with their labels, and a line along each path.
void draw_points(QPainter& painter, const std::map<std::string, ShownPoint>& points, const QColor& colour);
/// A shaft's outline, with its name and its grade. `radius` is in the widget's pixels.
void draw_screw(QPainter& painter, const ScrewOutcome& screw, const QPointF& base, const QPointF& tip, double radius);
/// It leaves its middle open, so that it hides nothing of what it marks.
void draw_cross(QPainter& painter, const QPointF& place, const QColor& colour);
/// A text on a dark ground, with its top left corner there.
void draw_tag(QPainter& painter, const QPoint& corner, const QString& text, const QColor& colour);

/// Those that were found; none while another pose is on show.
std::vector<ScrewOutcome> placed_screws(const Document& document, int object);

/// An object's points in the world: where the registration has put them, or else at the pose on show.
std::map<std::string, PlacedPoint> placed_points(const Document& document, int object);

}  // namespace rayfit::gui
