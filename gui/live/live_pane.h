#pragma once

#include <QLabel>
#include <QTimer>

#include "gui/live/live_plot.h"

namespace rayfit::gui {

/// What a stream shows: the overlays, each object's verdict and tolerance, the delay and the plot.
class LivePane : public QWidget {
 public:
  LivePane();

  void begin(const Case& input);
  void show_answer(const Answer& answer);
  void show_overlays(const std::vector<ColourImage>& overlays);

 private:
  class Overlays;

  void refresh();

  Case input_;
  std::optional<Answer> last_;
  Stopwatch since_answer_;
  int dropped_ = 0;
  QTimer ageing_;
  Overlays* overlays_;
  QLabel* verdicts_ = new QLabel;
  QLabel* delay_ = new QLabel;
  LivePlot* plot_ = new LivePlot;
};

}  // namespace rayfit::gui
