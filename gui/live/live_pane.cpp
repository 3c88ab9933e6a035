#include "gui/live/live_pane.h"

#include <QPainter>
#include <QVBoxLayout>

#include "gui/document/layers.h"
#include "gui/document/remedies.h"
#include "gui/widgets/theme.h"

namespace rayfit::gui {
namespace {

constexpr double kStaleSeconds = 2;

/// Only a present pose that is trusted, and within any tolerance, is green.
QString line_of(const ObjectOutcome& found, const std::optional<Deviation>& deviation, bool is_stale,
                const Case& input) {
  QString text = text_of(found.name) + (is_stale ? " was " : " is ") +
                 (found.verdict == Verdict::failed ? "not found" : text_of(name_of(found.verdict)));
  Verdict shade = found.verdict;
  if (deviation && found.verdict == Verdict::trusted) {
    constexpr std::array kWords{"within the tolerance", "within the tolerance across the beam", "OUTSIDE the tolerance",
                                "too near the tolerance to tell"};
    constexpr std::array kShades{Verdict::trusted, Verdict::trusted, Verdict::failed, Verdict::doubtful};
    shade = kShades[static_cast<int>(deviation->position)];
    text += text_of(fmt::format(", and {}: {:.1f} mm, {:.1f}°", kWords[static_cast<int>(deviation->position)],
                                deviation->mm.value_or(NAN), deviation->degrees.value_or(NAN)));
  }
  const QString detail = found.verdict == Verdict::trusted ? text_of("The " + bound_in_words(found.evidence) + ".")
                         : found.reasons.empty()           ? ""
                                                           : worded(found.reasons[0], input);
  return QString("<b style='font-size: large; color: %1'>%2</b><br>%3")
      .arg((is_stale ? kLabel : colour_of(shade)).name(), text.toHtmlEscaped(), detail.toHtmlEscaped());
}

}  // namespace

class LivePane::Overlays : public QWidget {
 public:
  std::vector<QImage> images;
  bool is_stale = false;

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.fillRect(rect(), kBackdrop);
    painter.setOpacity(is_stale ? 0.45 : 1);
    const auto count = static_cast<int>(images.size());
    const int columns = count <= 3 ? count : static_cast<int>(std::ceil(std::sqrt(count)));
    for (int i = 0; i < count; ++i) {
      const QSize room(width() / columns, height() / ((count + columns - 1) / columns));
      QRect place({}, images[i].size().scaled(room - QSize(4, 4), Qt::KeepAspectRatio));
      place.moveCenter(QRect({i % columns * room.width(), i / columns * room.height()}, room).center());
      painter.drawImage(place, images[i]);
    }
  }
};

LivePane::LivePane() : overlays_(new Overlays) {
  overlays_->setObjectName("overlays");
  verdicts_->setObjectName("verdicts");
  verdicts_->setTextFormat(Qt::RichText);
  // A long reason must not push the images about.
  verdicts_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  delay_->setObjectName("delay");
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->addWidget(verdicts_);
  column->addWidget(overlays_, 4);
  column->addWidget(delay_);
  column->addWidget(plot_, 1);
  connect(&ageing_, &QTimer::timeout, this, &LivePane::refresh);
  ageing_.start(250);
  refresh();
}

void LivePane::begin(const Case& input) {
  input_ = input;
  last_.reset();
  dropped_ = 0;
  overlays_->images.clear();
  plot_->clear();
  refresh();
}

void LivePane::show_answer(const Answer& answer) {
  last_ = answer;
  since_answer_ = {};
  dropped_ += answer.dropped;
  plot_->add(answer);
  refresh();
}

void LivePane::show_overlays(const std::vector<ColourImage>& overlays) {
  overlays_->images.clear();
  for (const ColourImage& overlay : overlays) overlays_->images.push_back(qimage_of(overlay));
  overlays_->update();
}

void LivePane::refresh() {
  overlays_->is_stale = since_answer_.seconds() + (last_ ? last_->delay_seconds : 0) > kStaleSeconds;
  overlays_->update();
  if (!last_) {
    verdicts_->setText("No frame has come yet.");
    return delay_->clear();
  }
  QStringList lines;
  for (std::size_t i = 0; i < last_->outcome.objects.size(); ++i)
    lines << line_of(last_->outcome.objects[i],
                     last_->deviations.empty() ? std::nullopt : std::optional(last_->deviations[i]),
                     overlays_->is_stale, input_);
  verdicts_->setText(lines.join("<br>"));
  delay_->setText(text_of(fmt::format(
      "Frame {} was answered after {:.0f} ms. {} were dropped for newer ones.{}", last_->frame,
      1e3 * last_->delay_seconds, dropped_,
      overlays_->is_stale ? fmt::format(" There has been no answer for {:.0f} s.", since_answer_.seconds()) : "")));
}

}  // namespace rayfit::gui
