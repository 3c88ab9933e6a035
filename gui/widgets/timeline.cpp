#include "gui/widgets/timeline.h"

#include <QMouseEvent>
#include <QPainter>

#include "gui/widgets/theme.h"

namespace rayfit::gui {

Timeline::Timeline(Workspace& workspace) : workspace_(workspace) {
  setObjectName("timeline");
  setToolTip("Green is trusted, yellow doubtful and red lost. A diamond is a key frame.");
  connect(&workspace.jobs, &Jobs::progressed, this, [this] { update(); });
  connect(&workspace.document, &Document::changed, this, [this] {
    setFixedHeight(kRow * static_cast<int>(workspace_.document.scene().objects.size() + 1) + 4);
    update();
  });
}

std::optional<int> Timeline::next_doubtful() const {
  std::optional<int> first;
  for (const auto& [frame, points] : *workspace_.document.state().track) {
    if (std::ranges::none_of(
            points, [](const TrackPoint& point) { return point.is_tried && point.verdict != Verdict::trusted; }))
      continue;
    if (frame > workspace_.document.frame()) return frame;
    first = first.value_or(frame);
  }
  return first;
}

void Timeline::paintEvent(QPaintEvent* /*event*/) {
  const Document& document = workspace_.document;
  if (!document.is_sequence()) return;
  QPainter painter(this);
  const auto middle_of = [&](int frame) { return kNames + (frame + 0.5) * frame_width(); };
  for (int i = 0; i < std::ssize(document.scene().objects); ++i) {
    const QRectF row(kNames, kRow * (i + 1), width() - kNames - 8, kRow - 3);
    painter.setPen(colour_of_object(i));
    painter.drawText(
        QRectF(6, row.top(), kNames - 10, row.height()), Qt::AlignVCenter,
        painter.fontMetrics().elidedText(text_of(document.scene().objects[i].name), Qt::ElideRight, kNames - 10));
    painter.fillRect(row, kFaint.darker(130));
    // The worst verdicts go on top, so that one bad frame among thousands still shows.
    for (const Verdict verdict : {Verdict::trusted, Verdict::doubtful, Verdict::failed}) {
      for (const TrackedFrames* track : {document.state().track.get(), &workspace_.jobs.live_track()}) {
        for (const auto& [frame, points] : *track) {
          if (!points[i].is_tried || points[i].verdict != verdict) continue;
          painter.fillRect(QRectF(kNames + frame * frame_width(), row.top(),
                                  std::max(1.5, frame_width() - (frame_width() > 6 ? 1 : 0)), row.height()),
                           colour_of(verdict));
        }
      }
    }
    painter.setPen(kBackdrop);
    painter.setBrush(Qt::white);
    for (const auto& [frame, pose] : document.keys(i))
      painter.drawPolygon(QPolygonF({{-5, 0}, {0, -5}, {5, 0}, {0, 5}}).translated(middle_of(frame), row.center().y()));
  }
  painter.setPen({kAccent, 2});
  painter.drawLine(QLineF(middle_of(document.frame()), 4, middle_of(document.frame()), height()));
  painter.drawText(QRectF(6, 0, kNames, kRow), Qt::AlignVCenter, QString("Frame %1").arg(document.frame()));
}

void Timeline::mouseMoveEvent(QMouseEvent* event) {
  if (workspace_.can_edit())
    workspace_.document.show_frame(static_cast<int>((event->position().x() - kNames) / frame_width()));
}

}  // namespace rayfit::gui
