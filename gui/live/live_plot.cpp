#include "gui/live/live_plot.h"

#include <QPainter>

#include "gui/widgets/theme.h"

namespace rayfit::gui {
namespace {

constexpr double kShownSeconds = 30;

}  // namespace

void LivePlot::clear() {
  tolerance_mm_.reset();
  first_centres_.clear();
  samples_.clear();
  update();
}

void LivePlot::add(const Answer& answer) {
  if (!answer.deviations.empty()) tolerance_mm_ = answer.deviations[0].tolerance_mm;
  Sample& sample = samples_.emplace_back(Sample{answer.seconds});
  for (std::size_t i = 0; i < answer.outcome.objects.size(); ++i) {
    const ObjectOutcome& found = answer.outcome.objects[i];
    std::optional<double>& mm =
        sample.mm.emplace_back(answer.deviations.empty() ? std::nullopt : answer.deviations[i].mm);
    if (!answer.deviations.empty() || found.verdict != Verdict::trusted) continue;
    const Vec3 centre = found.evidence.uncertainty.value().centre;
    const auto& [in_volume, first] =
        first_centres_.try_emplace(i, found.world_from_volume.inverse() * centre, centre).first->second;
    const Vec3 move = found.world_from_volume * in_volume - first;
    mm = found.evidence.depth_is_weak ? move.cross(answer.outcome.views[0].camera.ray_to(centre).normalized()).norm()
                                      : move.norm();
  }
  while (samples_.front().seconds < answer.seconds - kShownSeconds) samples_.pop_front();
  update();
}

void LivePlot::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  painter.fillRect(rect(), kBackdrop);
  const QRectF area = QRectF(rect()).adjusted(44, 24, -12, -22);
  double most = std::max(1.0, 1.25 * tolerance_mm_.value_or(0));
  for (const Sample& sample : samples_) {
    for (const std::optional<double>& mm : sample.mm) most = std::max(most, mm.value_or(0));
  }
  most = std::ceil(most);
  const double last = samples_.empty() ? 0 : samples_.back().seconds;
  const double first = std::max(0.0, last - kShownSeconds);
  const double span = std::max(5.0, last - first);
  const auto at = [&](double seconds, double mm) {
    return QPointF(area.left() + (seconds - first) / span * area.width(), area.bottom() - mm / most * area.height());
  };

  painter.setPen(kFaint);
  painter.drawRect(area);
  painter.setPen(kLabel);
  const QRectF scale(0, area.top() - 6, area.left() - 6, area.height() + 12);
  const QRectF times = area.translated(0, 20);
  painter.drawText(area.topLeft() - QPointF(0, 7),
                   tolerance_mm_ ? "Deviation, mm" : "Motion since the first trusted pose, mm");
  painter.drawText(scale, Qt::AlignRight | Qt::AlignTop, QString::number(most));
  painter.drawText(scale, Qt::AlignRight | Qt::AlignBottom, "0");
  painter.drawText(times, Qt::AlignLeft | Qt::AlignBottom, QString::number(first, 'f', 0) + " s");
  painter.drawText(times, Qt::AlignRight | Qt::AlignBottom, QString::number(first + span, 'f', 0) + " s");
  if (tolerance_mm_) {
    painter.setPen(QPen(colour_of(Verdict::failed), 1, Qt::DashLine));
    painter.drawLine(at(first, *tolerance_mm_), at(first + span, *tolerance_mm_));
  }
  for (std::size_t k = 0; k < samples_.size(); ++k) {
    const Sample& sample = samples_[k];
    for (std::size_t i = 0; i < sample.mm.size(); ++i) {
      const std::optional<double>& mm = sample.mm[i];
      const double before = k > 0 ? samples_[k - 1].mm[i].value_or(NAN) : NAN;
      painter.setPen(QPen(mm ? colour_of_object(i) : colour_of(Verdict::failed), 2, Qt::SolidLine, Qt::RoundCap));
      const QPointF here = at(sample.seconds, mm.value_or(0));
      painter.drawLine(here, !mm                     ? here + QPointF(0, 5)
                             : std::isfinite(before) ? at(samples_[k - 1].seconds, before)
                                                     : here + QPointF(0.5, 0));
    }
  }
}

}  // namespace rayfit::gui
