#pragma once

#include <array>
#include <string>
#include <vector>

namespace rayfit {

struct Curve {
  std::string name;
  std::vector<std::array<double, 2>> points;  ///< a y that is not finite breaks the line
  bool dots = false;                          ///< in place of a line
  std::vector<double> half_widths;            ///< of a band, for each point; may be empty
  std::vector<bool> doubts;  ///< for each point, whether it is drawn as a ring off the line; may be empty
};

struct Plot {
  std::string x_label;
  std::string y_label;
  std::vector<Curve> curves;
  bool is_in_decades = false;  ///< the points hold logarithms to base 10, and the axes show the values
  std::vector<double> limits;  ///< dashed across it, as a tolerance
  std::vector<std::pair<double, std::string>> marks;  ///< named places along x
  double x_period = 0;                                ///< if the ticks wrap round, as angles do
  /// Pieces of line behind the curves. With any, both axes have one scale, as on a map.
  std::vector<std::array<std::array<double, 2>, 2>> outline;
};

/// An SVG image of the plots, one above another.
std::string format_plots(const std::vector<Plot>& plots);

}  // namespace rayfit
