#include "gui/panes/timeline.h"

#include <QMouseEvent>

#include "gui/document/tracks.h"
#include "gui/panes/marks.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {

Timeline::Timeline(Workspace& workspace) : FrameAxis(workspace) {
  setObjectName("timeline");
  setStatusTip(
      "Green is trusted, yellow doubtful, red lost and blue accepted by hand. A diamond is a key frame. The wheel "
      "zooms.");
  connect(&workspace.document, &Document::rearranged, this, [this] {
    setFixedHeight(kRuler + row_height() * static_cast<int>(workspace_.document.scene().objects.size()) + 2);
    set_playing(false);
  });
  connect(&workspace.document.history(), &QUndoStack::indexChanged, this, [this] { set_playing(false); });
  connect(&player_, &QTimer::timeout, this, &Timeline::play_next);
}

int Timeline::row_height() const {
  return std::clamp(100 / static_cast<int>(workspace_.document.scene().objects.size()), 6, 17);
}

void Timeline::set_playing(bool is_playing) {
  if (is_playing == player_.isActive()) return;
  constexpr double kFastestHz = 30;
  const auto& sequence = workspace_.document.contents()->sequence;
  const double rate = std::clamp(sequence ? sequence->rate_hz().value_or(kFastestHz) : 1, 1.0, kFastestHz);
  is_playing ? player_.start(static_cast<int>(1000 / rate)) : player_.stop();
  Q_EMIT workspace_.jobs.progressed();
}

void Timeline::play_next() {
  Document& document = workspace_.document;
  if (!workspace_.can_edit()) return set_playing(false);
  // A slow machine plays slowly, and skips nothing.
  if (document.needs_reading() || workspace_.display.is_drawing() || workspace_.measurer.is_busy()) return;
  const FrameRange range = document.contents()->sequence->range();
  document.show_frame(range.contains(document.frame() + 1) ? document.frame() + 1 : range.first);
}

void Timeline::mousePressEvent(QMouseEvent* event) {
  set_playing(false);
  const int row = (static_cast<int>(event->position().y()) - kRuler) / row_height();
  if (event->position().x() >= kLeft) return FrameAxis::mousePressEvent(event);
  if (event->position().y() >= kRuler && row < std::ssize(workspace_.document.scene().objects))
    workspace_.document.select(row);
}

std::optional<int> Timeline::next_doubtful() const {
  std::optional<int> first;
  for (const auto& [frame, points] : *workspace_.document.state().track) {
    if (std::ranges::none_of(points, [](const TrackPoint& point) {
          return point.is_tried && point.verdict != Verdict::trusted && !is_accepted_by_hand(point);
        }))
      continue;
    if (frame > workspace_.document.wanted_frame()) return frame;
    first = first.value_or(frame);
  }
  return first;
}

void Timeline::draw_ruler(QPainter& painter) const {
  const Document& document = workspace_.document;
  const int step = std::max(1, static_cast<int>(round_step(110 / frame_width())));
  const int fine = step % 5 == 0 ? step / 5 : 1;
  painter.setPen(kLabel);
  for (int frame = (span().first + fine - 1) / fine * fine; frame <= span().last; frame += fine) {
    const double x = middle_of(frame);
    painter.drawLine(QLineF(x, kRuler - (frame % step == 0 ? 7 : 4), x, kRuler - 2));
    if (frame % step == 0 && x > kLeft + 12)
      painter.drawText(QRectF(x - 30, 0, 60, kRuler - 6), Qt::AlignCenter, QString::number(frame));
  }
  const std::optional<double> seconds = document.contents()->sequence->seconds(document.frame());
  painter.setPen(kAccent);
  painter.drawText(QRectF(6, 0, kLeft, kRuler - 4), Qt::AlignVCenter,
                   seconds ? QString("%1 · %2 s").arg(document.frame()).arg(*seconds, 0, 'f', 3)
                           : QString("Frame %1").arg(document.frame()));
}

void Timeline::draw_row(QPainter& painter, int object) const {
  const Document& document = workspace_.document;
  const FrameRange range = document.contents()->sequence->range();
  const QRectF row(left_of(range.first), kRuler + row_height() * object, range.size() * frame_width(),
                   row_height() - 2);
  const QString name = (object == document.selected() ? "▸ " : "") + text_of(document.scene().objects[object].name);
  painter.setPen(colour_of_object(object));
  painter.drawText(QRectF(6, row.top(), kLeft - 10, row.height()), Qt::AlignVCenter,
                   fontMetrics().elidedText(name, Qt::ElideRight, kLeft - 10));
  painter.setClipRect(kLeft - 5, 0, width() - kLeft - kRight + 10, height());
  painter.fillRect(row, kFaint.darker(130));
  // The worst verdicts go on top, so that one bad frame among thousands still shows.
  for (const Verdict verdict : {Verdict::trusted, Verdict::doubtful, Verdict::failed}) {
    for (int frame = span().first; frame <= span().last; ++frame) {
      const TrackPoint* point = document.track_point_at(frame, object);
      if (point == nullptr || point->verdict != verdict) continue;
      painter.fillRect(
          QRectF(left_of(frame), row.top(), std::max(1.5, frame_width() - (frame_width() > 6 ? 1 : 0)), row.height()),
          is_accepted_by_hand(*point) ? kAccent : colour_of(verdict));
    }
  }
  painter.setPen(kBackdrop);
  painter.setBrush(Qt::white);
  for (const auto& [frame, pose] : document.state().input.objects[object].key_frames)
    painter.drawPolygon(QPolygonF({{-5, 0}, {0, -5}, {5, 0}, {0, 5}}).translated(middle_of(frame), row.center().y()));
  painter.setClipping(false);
}

void Timeline::paintEvent(QPaintEvent* /*event*/) {
  const Document& document = workspace_.document;
  if (!document.is_sequence()) return;
  QPainter painter(this);
  draw_ruler(painter);
  for (int i = 0; i < std::ssize(document.scene().objects); ++i) draw_row(painter, i);
  painter.setPen({Qt::white, 2});
  painter.drawLine(
      QLineF(middle_of(document.wanted_frame()), kRuler - 8, middle_of(document.wanted_frame()), height()));
}

}  // namespace rayfit::gui
