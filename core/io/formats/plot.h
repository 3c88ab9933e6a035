#pragma once

#include <array>
#include <string>
#include <vector>

namespace rayfit {

struct Curve {
  std::string name;
  std::vector<std::array<double, 2>> points;  ///< a y that is not finite breaks the line
  bool dots = false;                          ///< in place of a line
};

struct Plot {
  std::string x_label;
  std::string y_label;
  std::vector<Curve> curves;
  bool is_in_decades = false;  ///< the points hold logarithms to base 10, and the axes show the values
};

/// An SVG image of the plots, one above another.
std::string format_plots(const std::vector<Plot>& plots);

}  // namespace rayfit
