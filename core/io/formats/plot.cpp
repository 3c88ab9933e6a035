#include "core/io/formats/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/io/formats/html.h"

namespace rayfit {
namespace {

constexpr int kPlotWidth = 860;
constexpr int kPlotHeight = 250;
constexpr double kPlotLeft = 70;
constexpr double kPlotRight = 680;
constexpr double kPlotTop = 14;
constexpr double kPlotBottom = 205;

/// A range that ends on round ticks.
struct PlotAxis {
  PlotAxis(const Plot& plot, int coordinate)
      : is_in_decades(plot.is_in_decades), period(coordinate == 0 ? plot.x_period : 0) {
    for (const Curve& curve : plot.curves) {
      for (const auto& point : curve.points) {
        if (!std::isfinite(point[1])) continue;
        low = std::min(low, point[coordinate]);
        high = std::max(high, point[coordinate]);
      }
    }
    for (const double limit : coordinate == 1 ? plot.limits : std::vector<double>()) {
      low = std::min({low, 1.05 * limit, 0.0});
      high = std::max(high, 1.05 * limit);
    }
    if (low > high) low = high = 0;
    const double rough = std::max(high - low, 1e-3) / 5;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    tick = is_in_decades ? 1 : power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    if (period > 0 && tick > period / 12) tick = period / 8 * std::ceil(8 * tick / period / 1.2);
    low = tick * std::floor(low / tick);
    ticks = std::max(1, static_cast<int>(std::ceil((high - low) / tick - 1e-9)));
    high = low + ticks * tick;
  }

  [[nodiscard]] double place(double value, double from, double to) const {
    return from + (to - from) * (value - low) / (high - low);
  }
  [[nodiscard]] double at(int index) const { return tick * (std::round(low / tick) + index) + 0.0; }
  [[nodiscard]] std::string label(int index) const {
    if (period > 0) return fmt::format("{:g}", at(index) - period * std::floor(at(index) / period));
    return fmt::format("{:g}", is_in_decades ? std::pow(10, at(index)) : at(index));
  }

  bool is_in_decades;
  double period;
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  double tick = 1;
  int ticks = 1;
};

std::string svg_text(double x, double y, const char* anchor, const std::string& text, const char* colour = "#1c2430") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\" fill=\"{}\">{}</text>\n", x, y, anchor, colour,
                     escape_markup(text));
}

/// One polygon for each unbroken run, cut off at the plot's edges.
std::string band_of(const Curve& curve, const PlotAxis& across, const PlotAxis& up, const char* colour) {
  std::string path;
  for (std::size_t first = 0, end = 0; first < curve.half_widths.size(); first = end + 1) {
    for (end = first; end < curve.points.size() && std::isfinite(curve.points[end][1]);) ++end;
    for (std::size_t k = 0; k < 2 * (end - first); ++k) {
      const bool is_upper = first + k < end;
      const std::size_t i = is_upper ? first + k : 2 * end - first - k - 1;
      const double y = std::clamp(curve.points[i][1] + (is_upper ? 1 : -1) * curve.half_widths[i], up.low, up.high);
      path += fmt::format("{}{:.1f} {:.1f}", k == 0 ? 'M' : 'L',
                          across.place(curve.points[i][0], kPlotLeft, kPlotRight), up.place(y, kPlotBottom, kPlotTop));
    }
  }
  return path.empty() ? "" : fmt::format("<path d=\"{}\" fill=\"{}\" fill-opacity=\"0.15\"/>\n", path, colour);
}

std::string limits_and_marks(const Plot& plot, const PlotAxis& across, const PlotAxis& up) {
  constexpr const char* kRed = "#b3261e";
  std::string svg;
  for (const double limit : plot.limits)
    svg += fmt::format("<path d=\"M{} {:.1f}H{}\" stroke=\"{}\" stroke-dasharray=\"6 4\"/>", kPlotLeft,
                       up.place(limit, kPlotBottom, kPlotTop), kPlotRight, kRed);
  if (!plot.limits.empty())
    svg += svg_text(kPlotRight + 14, kPlotTop + 12 + 17 * static_cast<double>(plot.curves.size()), "start",
                    "- - tolerance", kRed);
  for (const auto& [place, name] : plot.marks) {
    const double x = across.place(place, kPlotLeft, kPlotRight);
    svg += fmt::format("<path d=\"M{:.1f} {}V{}\" stroke=\"{}\"/>", x, kPlotTop, kPlotBottom, kRed) +
           svg_text(x, kPlotTop - 3, "middle", name, kRed);
  }
  return svg;
}

std::string format_plot(const Plot& plot) {
  constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};
  const PlotAxis across(plot, 0);
  const PlotAxis up(plot, 1);
  std::string svg;
  for (int i = 0; i <= across.ticks; ++i) {
    const double x = across.place(across.at(i), kPlotLeft, kPlotRight);
    svg += fmt::format("<path d=\"M{:.1f} {}V{}\" stroke=\"#e3e7ec\"/>", x, kPlotTop, kPlotBottom) +
           svg_text(x, kPlotBottom + 16, "middle", across.label(i));
  }
  for (int i = 0; i <= up.ticks; ++i) {
    const double y = up.place(up.at(i), kPlotBottom, kPlotTop);
    svg += fmt::format("<path d=\"M{} {:.1f}H{}\" stroke=\"#e3e7ec\"/>", kPlotLeft, y, kPlotRight) +
           svg_text(kPlotLeft - 6, y + 4, "end", up.label(i));
  }
  svg += svg_text((kPlotLeft + kPlotRight) / 2, kPlotBottom + 34, "middle", plot.x_label);
  svg +=
      "<g transform=\"rotate(-90)\">" + svg_text(-(kPlotTop + kPlotBottom) / 2, 16, "middle", plot.y_label) + "</g>\n";
  for (std::size_t i = 0; i < plot.curves.size(); ++i) {
    const Curve& curve = plot.curves[i];
    const char* colour = kColours[i % kColours.size()];
    svg += band_of(curve, across, up, colour);
    std::string path;
    bool joined = false;
    for (const auto& [x, y] : curve.points) {
      if (std::isfinite(y)) {
        path += fmt::format("{}{:.1f} {:.1f}{}", joined ? 'L' : 'M', across.place(x, kPlotLeft, kPlotRight),
                            up.place(y, kPlotBottom, kPlotTop), joined ? "" : "h0.01");
      }
      joined = std::isfinite(y) && !curve.dots;
    }
    svg += fmt::format(
        "<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\" stroke-linecap=\"round\" "
        "stroke-linejoin=\"round\"/>\n",
        path, colour, curve.dots ? 5 : 1.6);
    svg += svg_text(kPlotRight + 14, kPlotTop + 12 + 17 * static_cast<double>(i), "start", curve.name, colour);
  }
  return svg + limits_and_marks(plot, across, up);
}

}  // namespace

std::string format_plots(const std::vector<Plot>& plots) {
  std::string svg = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {0} {1}\" width=\"{0}\" font-family=\"sans-serif\" "
      "font-size=\"12\">\n"
      "<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n",
      kPlotWidth, kPlotHeight * plots.size());
  for (std::size_t i = 0; i < plots.size(); ++i)
    svg += fmt::format("<g transform=\"translate(0 {})\">\n{}</g>\n", kPlotHeight * i, format_plot(plots[i]));
  return svg + "</svg>\n";
}

}  // namespace rayfit
