#pragma once

#include <QPainter>

#include "core/image/marks.h"
#include "gui/widgets/workspace.h"

// What several panes draw alike.
namespace rayfit::gui {

inline QPointF point_of(const Vec2& vector) { return {vector.x(), vector.y()}; }

/// One of an object's points, where the panes show it.
struct ShownPoint {
  QPointF place;
  double radius = 0;  ///< in the widget's pixels; 0 if it is not known
};

/// Labels that keep out of each other's way. They are drawn last, over all else, when this ends.
class Tags {
 public:
  Tags(QPainter& painter, const QRect& bounds) : painter_(painter), bounds_(bounds) {}
  Tags(const Tags&) = delete;
  Tags& operator=(const Tags&) = delete;
  ~Tags();

  /// Beside a mark of that radius, which other labels then leave free too.
  void add(const QPointF& place, double radius, const QString& text, const QColor& colour);
  void keep_free(const QRectF& area) { taken_.push_back(area); }
  /// Where each label goes, in the order in which they were added. One that finds no room has an empty box.
  [[nodiscard]] std::vector<QRectF> boxes() const;

 private:
  struct Tag {
    QPointF place;
    double radius;
    QString text;
    QColor colour;
  };

  QPainter& painter_;
  QRectF bounds_;
  std::vector<Tag> tags_;
  std::vector<QRectF> taken_;
};

/// Rings with their labels, and a line along each path.
void draw_points(QPainter& painter, Tags& tags, const std::map<std::string, ShownPoint>& points, const QColor& colour);
/// A shaft's outline, with its name and its grade. `radius` is in the widget's pixels.
void draw_screw(QPainter& painter, Tags& tags, const ScrewOutcome& screw, const QPointF& base, const QPointF& tip,
                double radius);
/// It leaves its middle open, so that it hides nothing of what it marks.
void draw_cross(QPainter& painter, const QPointF& place, const QColor& colour);
/// A text on a dark ground, with its top left corner there.
QRect draw_tag(QPainter& painter, const QPoint& corner, const QString& text, const QColor& colour);

/// Asks for a name, and makes a point of the object there.
void ask_to_add_point(Workspace& workspace, QWidget* parent, int object, const Vec3& place);

/// Those that were found; none while another pose is on show.
std::vector<ScrewOutcome> placed_screws(const Document& document, int object);

/// An object's points in the world: where the registration has put them, or else at the pose on show.
std::map<std::string, PlacedPoint> placed_points(const Document& document, int object);

}  // namespace rayfit::gui
