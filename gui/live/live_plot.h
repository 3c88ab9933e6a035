#pragma once

#include <QWidget>
#include <deque>

#include "core/workflow/live/answer.h"

namespace rayfit::gui {

/// The last half minute of a stream: how far each object is from its reference, or else from its first trusted pose.
/// Frames that are not trusted break the line, and are marked below it.
class LivePlot : public QWidget {
 public:
  LivePlot() { setMinimumHeight(130); }

  void clear();
  void add(const Answer& answer);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  struct Sample {
    double seconds = 0;
    std::vector<std::optional<double>> mm;  ///< by object
  };

  std::optional<double> tolerance_mm_;
  std::map<std::size_t, std::pair<Vec3, Vec3>> first_centres_;  ///< by object: in its volume, and in the world
  std::deque<Sample> samples_;
};

}  // namespace rayfit::gui
