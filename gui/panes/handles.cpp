#include "gui/panes/handles.h"

#include <array>
#include <cmath>

#include "gui/widgets/theme.h"

namespace rayfit::gui {
namespace {

constexpr double kReach = 8;
constexpr std::array<QPointF, 4> kKnobs{{{1, 0}, {-1, 0}, {0, 1}, {0, -1}}};

Grip grip_of(const QPointF& knob) { return knob.x() != 0 ? Grip::tilt_sideways : Grip::tilt_upwards; }

}  // namespace

Grip Handles::grip_at(const QPointF& position) const {
  for (const QPointF& knob : kKnobs) {
    if (QLineF(position, centre_ + kRadius * knob).length() < kReach + 2) return grip_of(knob);
  }
  return std::abs(QLineF(position, centre_).length() - kRadius) < kReach ? Grip::turn : Grip::shift;
}

void Handles::draw(QPainter& painter, Grip lit) const {
  painter.setBrush(Qt::NoBrush);
  painter.setPen({lit == Grip::turn ? QColor(Qt::white) : kAccent, lit == Grip::turn ? 2.5 : 1.3});
  painter.drawEllipse(centre_, kRadius, kRadius);
  painter.setPen(kBackdrop);
  for (const QPointF& knob : kKnobs) {
    const QPointF across(knob.y(), knob.x());
    painter.setBrush(lit == grip_of(knob) ? QColor(Qt::white) : kAccent);
    painter.drawPolygon(
        QPolygonF({10 * knob, 5 * across, -10 * knob, -5 * across}).translated(centre_ + kRadius * knob));
  }
}

}  // namespace rayfit::gui
