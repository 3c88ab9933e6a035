#include "gui/panes/curve_pane.h"

#include "gui/panes/marks.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {
namespace {

QColor colour_of_curve(std::size_t index) {
  return std::array<QRgb, 4>{0xFF8A7A, 0x7CF0A0, 0x6DB8FF, 0xD8D86A}[index % 4];
}

}  // namespace

CurvePane::CurvePane(Workspace& workspace) : FrameAxis(workspace) {
  setObjectName("curves");
  setMinimumHeight(100);
  setStatusTip("Click a curve to see that frame.");
  choice_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  choice_->move(4, 4);
  connect(choice_, &QComboBox::activated, this, [this] { update(); });
  connect(&workspace.document, &Document::rearranged, this, [this] {
    choice_->clear();
    for (const Curves& curves : curves_of(workspace_.document)) choice_->addItem(text_of(curves.title));
    choice_->adjustSize();
  });
}

void CurvePane::draw_doubts(QPainter& painter, const Curves& curves) const {
  const Document& document = workspace_.document;
  for (int frame = 0; frame < document.contents()->frames(); ++frame) {
    const bool is_doubted = std::ranges::any_of(curves.objects, [&](int object) {
      const TrackPoint* point = document.track_point_at(frame, object);
      return point != nullptr && point->verdict != Verdict::trusted;
    });
    if (is_doubted)
      painter.fillRect(
          QRectF(kLeft + frame * frame_width(), area().top(), std::max(frame_width(), 1.0), area().height()),
          QColor(0x352C16));
  }
}

void CurvePane::draw_legend(QPainter& painter, const Curves& curves) const {
  const std::vector<double> values = curves.at(workspace_.document.frame());
  int left = choice_->geometry().right() + 16;
  for (std::size_t k = 0; k < curves.names.size(); ++k) {
    const QString name = text_of(curves.names[k]);
    painter.setPen(colour_of_curve(k));
    painter.drawText(QRect(left, 4, width(), choice_->height()), Qt::AlignVCenter,
                     k < values.size() ? QString("%1  %2").arg(name).arg(values[k], 0, 'f', 2) : name);
    left += fontMetrics().horizontalAdvance(name + "  -000.00  ");
  }
}

void CurvePane::paintEvent(QPaintEvent* /*event*/) {
  const Document& document = workspace_.document;
  QPainter painter(this);
  painter.fillRect(rect(), kBackdrop);
  if (!document.is_sequence() || choice_->currentIndex() < 0) return;
  const Curves curves = curves_of(document)[choice_->currentIndex()];
  std::vector<std::vector<double>> values;
  Eigen::AlignedBox1d range;
  for (int frame = 0; frame < document.contents()->frames(); ++frame) {
    for (const double value : values.emplace_back(curves.at(frame))) range.extend(Eigen::Matrix<double, 1, 1>(value));
  }
  draw_doubts(painter, curves);
  draw_legend(painter, curves);
  painter.setPen(kLabel);
  if (range.isEmpty()) return painter.drawText(rect(), Qt::AlignCenter, "A track's curves show here");

  const QRectF box = area();
  const double span = std::max(range.sizes()[0], 0.1);
  const auto y_of = [&](double value) { return box.center().y() - box.height() * (value - range.center()[0]) / span; };
  const double step = round_step(span * 55 / std::max(box.height(), 55.0));
  for (auto k = std::lround(std::ceil(range.min()[0] / step)); step * static_cast<double>(k) <= range.max()[0]; ++k) {
    const double value = step * static_cast<double>(k);
    painter.setPen(kFaint);
    painter.drawLine(QLineF(box.left(), y_of(value), box.right(), y_of(value)));
    painter.setPen(kLabel);
    painter.drawText(QRectF(0, y_of(value) - 9, kLeft - 6, 18), Qt::AlignRight | Qt::AlignVCenter,
                     QString::number(value));
  }
  painter.setRenderHint(QPainter::Antialiasing);
  for (int frame = 0; frame < std::ssize(values); ++frame) {
    for (std::size_t k = 0; k < values[frame].size(); ++k) {
      const QPointF here(middle_of(frame), y_of(values[frame][k]));
      const bool is_joined = frame > 0 && k < values[frame - 1].size();
      painter.setPen({colour_of_curve(k), is_joined ? 1.5 : 3, Qt::SolidLine, Qt::RoundCap});
      is_joined ? painter.drawLine({middle_of(frame - 1), y_of(values[frame - 1][k])}, here) : painter.drawPoint(here);
    }
  }
  painter.setPen(Qt::white);
  painter.drawLine(
      QLineF(middle_of(document.wanted_frame()), box.top(), middle_of(document.wanted_frame()), box.bottom()));
}

}  // namespace rayfit::gui
