#include "gui/panes/plot_pane.h"

#include <QMouseEvent>
#include <QPainter>

#include "gui/widgets/theme.h"

namespace rayfit::gui {

PlotPane::PlotPane(Workspace& workspace) : workspace_(workspace) {
  setObjectName("plot");
  setMinimumSize(300, 100);
  setToolTip(
      "The score, and how far each parameter is from where it ends, from the coarsest resolution to the finest. Drag "
      "to see the poses on the way.");
  connect(&workspace.document, &Document::changed, this, [this] { update(); });
  connect(&workspace.jobs, &Jobs::progressed, this, [this] { update(); });
  connect(&player_, &QTimer::timeout, this, [this] {
    show_step(shown_.value_or(0) < steps().size() ? std::optional(shown_.value_or(0) + 1) : std::nullopt);
  });
  connect(&workspace.document.history(), &QUndoStack::indexChanged, &player_, &QTimer::stop);
}

std::vector<Step> PlotPane::steps() const {
  const Finding* found = workspace_.document.finding();
  std::vector<Step> own =
      workspace_.jobs.is_running() || found == nullptr ? workspace_.jobs.live_steps() : found->outcome.history;
  std::erase_if(own, [&](const Step& step) { return step.object != workspace_.document.selected(); });
  return own;
}

void PlotPane::replay() {
  show_step(0);
  player_.start(std::clamp(5000 / static_cast<int>(steps().size() + 1), 20, 300));
}

void PlotPane::show_step(std::optional<std::size_t> count) {
  const Finding* found = workspace_.can_edit() ? workspace_.document.finding() : nullptr;
  shown_ = found == nullptr ? std::nullopt : count;
  if (!shown_) player_.stop();
  if (found == nullptr) return;
  Document& document = workspace_.document;
  Poses poses = document.poses();
  poses[document.selected()] = found->before[document.selected()];
  document.preview(shown_ ? poses_after(poses, steps(), *shown_) : Poses{});
}

void PlotPane::mouseMoveEvent(QMouseEvent* event) {
  player_.stop();
  const double part = std::clamp((event->position().x() - area().left()) / area().width(), 0.0, 1.0);
  show_step(std::lround(part * static_cast<double>(steps().size())));
}

void PlotPane::mouseReleaseEvent(QMouseEvent* /*event*/) { show_step(std::nullopt); }

void PlotPane::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), kBackdrop);
  painter.setPen(kLabel);
  const Document& document = workspace_.document;
  const std::vector<Step> all = steps();
  if (all.empty()) return painter.drawText(rect(), Qt::AlignCenter, "A registration's progress shows here");

  // Each parameter is drawn as its distance from the last pose, on a scale that spreads out the small ones.
  const QRectF box = area();
  const auto x_of = [&](std::size_t count) {
    return box.left() + box.width() * static_cast<double>(count) / static_cast<double>(all.size());
  };
  const auto y_of = [&](double off) {
    return box.center().y() - box.height() / 2 * std::clamp(std::asinh(5 * off) / std::asinh(250), -1.0, 1.0);
  };
  for (const int off : {-10, 0, 10})
    painter.drawText(QRectF(box.right() + 5, y_of(off) - 9, 40, 18), Qt::AlignVCenter, QString::number(off));
  for (const double score : {0.0, 0.5, 1.0})
    painter.drawText(QRectF(0, box.bottom() - score * box.height() - 9, 38, 18), Qt::AlignRight | Qt::AlignVCenter,
                     QString::number(score));
  std::array<QPolygonF, 7> curves;
  int level = -1;
  double labelled_until = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (std::exchange(level, all[i].level) != all[i].level) {
      painter.setPen(kFaint);
      painter.drawLine(QLineF(x_of(i), box.top() - 14, x_of(i), box.bottom()));
      painter.setPen(kLabel);
      if (x_of(i) > labelled_until)
        painter.drawText(QPointF(x_of(i) + 3, box.top() - 3), std::array{"⅛", "¼", "½", "1"}.at(level));
      labelled_until = std::max(labelled_until, x_of(i) > labelled_until ? x_of(i) + 20 : 0);
    }
    const Vec6 off = step_between(all.back().world_from_volume, all[i].world_from_volume,
                                  document.contents()->centroid(document.selected()));
    for (int k = 0; k < 6; ++k) curves[k + 1] << QPointF(x_of(i + 1), y_of(k < 3 ? off[k] : degrees(off[k])));
    curves[0] << QPointF(x_of(i + 1), box.bottom() - box.height() * std::clamp(all[i].score, 0.0, 1.0));
  }
  painter.setRenderHint(QPainter::Antialiasing);
  const std::array names{"score", "x", "y", "z mm", "rx", "ry", "rz °"};
  const std::array<QRgb, 7> colours{0xFFFFFF, 0xE5605A, 0x3FB97A, 0x4DA3E0, 0xF2A0C8, 0xD8D86A, 0xA58CFF};
  int legend = 8;
  for (std::size_t k = 0; k < curves.size(); ++k) {
    painter.setPen({QColor(colours[k]), k == 0 ? 2 : 1.2});
    painter.drawPolyline(curves[k]);
    painter.drawText(legend, 16, names[k]);
    legend += painter.fontMetrics().horizontalAdvance(names[k]) + 9;
  }
  painter.setPen(kLabel);
  const double pace = static_cast<double>(all.back().evaluations) / std::max(all.back().seconds, 1e-6);
  const QString summary = QString("%L1 poses/s").arg(std::lround(pace));
  if (legend + painter.fontMetrics().horizontalAdvance(summary) + 8 < width())
    painter.drawText(QRect(0, 0, width() - 8, 22), Qt::AlignRight | Qt::AlignVCenter, summary);
  painter.setPen({kAccent, 2});
  if (shown_) painter.drawLine(QLineF(x_of(*shown_), box.top(), x_of(*shown_), box.bottom()));
}

}  // namespace rayfit::gui
