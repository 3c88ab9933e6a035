#include "gui/panes/curve_pane.h"

#include <QGridLayout>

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
  setMinimumHeight(120);
  setStatusTip("Click a curve to see that frame. The wheel zooms.");
  choice_->setObjectName("curve");
  choice_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  choice_->setMaxVisibleItems(24);
  cutoff_->setObjectName("cutoff");
  cutoff_->setPrefix("Low-pass ");
  cutoff_->setSuffix(" Hz");
  cutoff_->setSpecialValueText("No filter");
  cutoff_->setDecimals(1);
  cutoff_->setKeyboardTracking(false);
  cutoff_->setToolTip("Shows the curves through the filter that Export then offers. It needs the frame rate.");
  auto* grid = new QGridLayout(this);
  grid->setContentsMargins(4, 4, 4, 4);
  grid->addWidget(choice_, 0, 0);
  grid->addWidget(cutoff_, 0, 2);
  grid->setColumnStretch(1, 1);
  grid->setRowStretch(1, 1);
  connect(choice_, &QComboBox::activated, this, [this] { update(); });
  connect(cutoff_, &QDoubleSpinBox::valueChanged, this,
          [this](double hz) { workspace_.measurer.set_cutoff_hz(hz > 0 ? std::optional(hz) : std::nullopt); });
  connect(&workspace.measurer, &Measurer::measured, this, &CurvePane::refresh);
}

void CurvePane::refresh() {
  const Measures* measures = workspace_.measurer.measures();
  if (measures == nullptr) return update();
  QStringList titles;
  for (const CurveSet& subject : measures->curves.subjects) {
    for (const std::span<const Quantity> group : subject.groups())
      titles << text_of(fmt::format("{}: {} ({})", subject.name, group[0].group, group[0].unit == "mm" ? "mm" : "°"));
  }
  if (choice_->property("titles") != titles) {
    const QString chosen = choice_->currentText();
    choice_->setProperty("titles", titles);
    choice_->clear();
    choice_->addItems(titles);
    choice_->setCurrentText(chosen);
  }
  const std::optional<double> rate = workspace_.document.contents()->sequence->rate_hz();
  const QSignalBlocker quiet(cutoff_);
  cutoff_->setEnabled(rate.has_value());
  if (!cutoff_->hasFocus()) {
    cutoff_->setMaximum(rate.value_or(0) / 2 - 0.1);
    cutoff_->setValue(workspace_.measurer.cutoff_hz().value_or(0));
  }
  update();
}

std::optional<CurvePane::Group> CurvePane::group_in(const Measures* measures) const {
  if (measures == nullptr) return std::nullopt;
  int index = 0;
  for (const CurveSet& subject : measures->curves.subjects) {
    for (const std::span<const Quantity> group : subject.groups()) {
      if (index++ == choice_->currentIndex()) return Group{measures->curves, subject, group};
    }
  }
  return std::nullopt;
}

QRectF CurvePane::area() const {
  return QRectF(rect()).adjusted(kLeft, choice_->geometry().bottom() + fontMetrics().height() + 12, -kRight, -10);
}

void CurvePane::draw_legend(QPainter& painter, const Group& group) const {
  const std::vector<int>& frames = group.curves.frames;
  const auto row = std::ranges::find(frames, workspace_.document.frame());
  int left = 8;
  for (std::size_t k = 0; k < group.quantities.size(); ++k) {
    const QString name = text_of(group.quantities[k].name);
    const double value = row == frames.end() ? NAN : group.quantities[k].values[row - frames.begin()];
    painter.setPen(colour_of_curve(k));
    painter.drawText(left, choice_->geometry().bottom() + fontMetrics().height() + 2,
                     std::isnan(value) ? name : QString("%1  %2").arg(name).arg(value, 0, 'f', 2));
    left += fontMetrics().horizontalAdvance(name + "  -000.00  ");
  }
}

void CurvePane::draw_lines(QPainter& painter, const Group& group, const std::function<double(double)>& y_of,
                           bool is_dim) const {
  const std::vector<int>& frames = group.curves.frames;
  for (std::size_t k = 0; k < group.quantities.size(); ++k) {
    const std::vector<double>& values = group.quantities[k].values;
    for (std::size_t row = 0; row < frames.size(); ++row) {
      if (std::isnan(values[row]) || !span().contains(frames[row])) continue;
      const QPointF here(middle_of(frames[row]), y_of(values[row]));
      const bool is_joined =
          row > 0 && frames[row - 1] == frames[row] - 1 && frames[row] > span().first && !std::isnan(values[row - 1]);
      painter.setPen({colour_of_curve(k).darker(is_dim ? 230 : 100), is_joined ? 1.5 : 3, Qt::SolidLine, Qt::RoundCap});
      is_joined ? painter.drawLine({middle_of(frames[row - 1]), y_of(values[row - 1])}, here) : painter.drawPoint(here);
    }
  }
}

void CurvePane::paintEvent(QPaintEvent* /*event*/) {
  const Document& document = workspace_.document;
  QPainter painter(this);
  painter.fillRect(rect(), kBackdrop);
  const std::optional<Group> raw = group_in(workspace_.measurer.measures());
  const std::optional<Group> filtered = group_in(workspace_.measurer.filtered());
  if (!document.is_sequence() || !raw) return;
  const Group& shown = filtered ? *filtered : *raw;
  const QRectF box = area();
  Eigen::AlignedBox1d range;
  for (std::size_t row = 0; row < raw->curves.frames.size(); ++row) {
    const int frame = raw->curves.frames[row];
    if (!span().contains(frame) || std::isnan(raw->quantities[0].values[row])) continue;
    for (const Quantity& quantity : raw->quantities) range.extend(Eigen::Matrix<double, 1, 1>(quantity.values[row]));
    if (shown.subject.verdicts[row] != Verdict::trusted)
      painter.fillRect(QRectF(left_of(frame), box.top(), std::max(frame_width(), 1.0), box.height()), QColor(0x352C16));
  }
  painter.setPen(kLabel);
  if (range.isEmpty()) return painter.drawText(box, Qt::AlignCenter, "A track's curves show here");
  draw_legend(painter, shown);

  const double extent = std::max(range.sizes()[0], 0.1);
  const auto y_of = [&](double value) {
    return box.center().y() - box.height() * (value - range.center()[0]) / extent;
  };
  const double step = round_step(extent * 50 / std::max(box.height(), 50.0));
  for (auto k = std::lround(std::ceil(range.min()[0] / step)); step * static_cast<double>(k) <= range.max()[0]; ++k) {
    const double value = step * static_cast<double>(k);
    painter.setPen(kFaint);
    painter.drawLine(QLineF(box.left(), y_of(value), box.right(), y_of(value)));
    painter.setPen(kLabel);
    painter.drawText(QRectF(0, y_of(value) - 9, kLeft - 6, 18), Qt::AlignRight | Qt::AlignVCenter,
                     QString::number(value));
  }
  painter.setRenderHint(QPainter::Antialiasing);
  if (filtered) draw_lines(painter, *raw, y_of, true);
  draw_lines(painter, shown, y_of, false);
  painter.setPen(Qt::white);
  if (const int frame = document.wanted_frame(); span().contains(frame))
    painter.drawLine(QLineF(middle_of(frame), box.top(), middle_of(frame), box.bottom()));
}

}  // namespace rayfit::gui
