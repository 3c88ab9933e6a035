#include "gui/panes/marks.h"

#include <QInputDialog>
#include <QPainterPath>

#include "core/image/overlay.h"
#include "gui/forms/form.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {

void Tags::add(const QPointF& place, double radius, const QString& text, const QColor& colour) {
  if (!bounds_.contains(place) || text.isEmpty()) return;
  const double reach = std::clamp(radius, 3.0, 14.0);
  tags_.push_back({place, reach, text, colour});
  taken_.emplace_back(place - QPointF(reach, reach), place + QPointF(reach, reach));
}

std::vector<QRectF> Tags::boxes() const {
  constexpr int kWays = 8;
  std::vector<QRectF> taken = taken_;
  for (const Tag& tag : tags_) {
    const QSizeF size = painter_.fontMetrics().size(0, tag.text) + QSize(8, 2);
    QRectF found;
    for (int step = 0; step < 6 * kWays && found.isEmpty(); ++step) {
      const int ring = step / kWays;
      const double angle = 2 * kPi * (step - 1) / kWays;
      const QPointF way(std::cos(angle), std::sin(angle));
      QRectF box({}, size);
      box.moveCenter(tag.place + (1.42 * tag.radius + 2 + ring * size.height()) * way +
                     QPointF(std::round(way.x()) * size.width(), std::round(way.y()) * size.height()) / 2);
      if (bounds_.contains(box) &&
          std::ranges::none_of(taken, [&](const QRectF& other) { return other.intersects(box); }))
        found = box;
    }
    taken.push_back(found);
  }
  return {taken.begin() + std::ssize(taken_), taken.end()};
}

Tags::~Tags() {
  const std::vector<QRectF> all = boxes();
  for (std::size_t i = 0; i < all.size(); ++i) {
    QLineF leader(all[i].center(), tags_[i].place);
    leader.setLength(leader.length() - tags_[i].radius);
    painter_.setPen(tags_[i].colour.darker(130));
    if (!all[i].isEmpty()) painter_.drawLine(leader);
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!all[i].isEmpty()) draw_tag(painter_, all[i].topLeft().toPoint(), tags_[i].text, tags_[i].colour);
  }
}

void draw_points(QPainter& painter, Tags& tags, const std::map<std::string, ShownPoint>& points, const QColor& colour) {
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
    if (!is_tip) tags.add(point.place, point.radius, text_of(tip != points.end() ? path : label), colour);
  }
}

void draw_screw(QPainter& painter, Tags& tags, const ScrewOutcome& screw, const QPointF& base, const QPointF& tip,
                double radius) {
  const QColor colour = screw.verdict == Verdict::trusted ? colour_of(kScrewColour) : colour_of(screw.verdict);
  const QLineF axis(base, tip);
  QPainterPath outline;
  outline.addRoundedRect(-radius * (axis.length() < 2 * radius ? 1 : 0), -radius, std::max(axis.length(), 2 * radius),
                         2 * radius, radius, radius);
  outline = QTransform::fromTranslate(base.x(), base.y()).rotate(-axis.angle()).map(outline);
  for (const QPen& pen : {QPen(QColor(0, 0, 0, 160), 3), QPen(colour, 1.3)}) painter.strokePath(outline, pen);
  for (int step = 0; step <= 8; ++step)
    tags.keep_free(QRectF(-radius, -radius, 2 * radius, 2 * radius).translated(axis.pointAt(step / 8.0)));
  const std::optional<Breach>& breach = screw.placed.value().breach;
  tags.add(base, radius, text_of(breach ? fmt::format("{}: {}", screw.name, breach->grade()) : screw.name), colour);
}

void draw_cross(QPainter& painter, const QPointF& place, const QColor& colour) {
  for (const QPen& pen : {QPen(QColor(0, 0, 0, 160), 3.5), QPen(colour, 1.5)}) {
    painter.setPen(pen);
    for (const QPointF& way : {QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)})
      painter.drawLine(place + 3 * way, place + 10 * way);
  }
}

QRect draw_tag(QPainter& painter, const QPoint& corner, const QString& text, const QColor& colour) {
  const QRect box(corner, painter.fontMetrics().size(0, text) + QSize(8, 2));
  painter.fillRect(box, QColor(0, 0, 0, 225));
  painter.setPen(colour);
  painter.drawText(box, Qt::AlignCenter, text);
  return box;
}

void ask_to_add_point(Workspace& workspace, QWidget* parent, int object, const Vec3& place) {
  const Document& document = workspace.document;
  QInputDialog dialog(parent);
  dialog.setWindowTitle("Add a point");
  dialog.setLabelText("Its name. NAME:entry and NAME:tip make a path, such as a screw's.");
  if (document.is_sequence() || !document.state().input.joints.empty()) {
    std::set<std::string> names{""};
    for (std::size_t preset = 0; preset < names_of<JointPreset>().size(); ++preset) {
      for (const auto& own : convention_of(static_cast<JointPreset>(preset)).landmarks)
        names.insert(own.begin(), own.end());
    }
    dialog.setLabelText("Its name. The list has the landmarks of the joints' presets.");
    dialog.setComboBoxEditable(true);
    dialog.setComboBoxItems(texts_of(std::vector(names.begin(), names.end())));
  }
  if (dialog.exec() != QDialog::Accepted || dialog.textValue().trimmed().isEmpty() || !workspace.can_edit()) return;
  std::map<std::string, Vec3> points = document.scene().objects[object].points;
  points[dialog.textValue().trimmed().toStdString()] = place;
  Draft draft(document.with_present_poses());
  draft.input.objects[object].points = points;
  workspace.attempt([&] { workspace.jobs.revise(draft); });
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
