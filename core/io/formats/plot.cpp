#include "core/io/formats/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/io/formats/html.h"

namespace rayfit {
namespace {

constexpr double kPlotLeft = 70;
constexpr double kPlotRight = 680;
constexpr double kPlotTop = 14;
constexpr double kPlotBottom = 205;
constexpr double kMapBottom = 460;
constexpr double kBelowPlot = 45;

/// A range that ends on round ticks.
struct PlotAxis {
  PlotAxis(const Plot& plot, int coordinate)
      : is_in_decades(plot.is_in_decades),
        period(coordinate == 0 ? plot.x_period : 0),
        from(coordinate == 0 ? kPlotLeft : kPlotBottom),
        to(coordinate == 0 ? kPlotRight : kPlotTop) {
    const auto take_in = [&](const std::array<double, 2>& point) {
      if (!std::isfinite(point[1])) return;
      low = std::min(low, point[coordinate]);
      high = std::max(high, point[coordinate]);
    };
    for (const Curve& curve : plot.curves) std::ranges::for_each(curve.points, take_in);
    for (const auto& piece : plot.outline) std::ranges::for_each(piece, take_in);
    for (const double limit : coordinate == 1 ? plot.limits : std::vector<double>()) {
      low = std::min({low, 1.05 * limit, 0.0});
      high = std::max(high, 1.05 * limit);
    }
    if (low > high) low = high = 0;
    const double rough = std::max(high - low, 1e-3) / (plot.outline.empty() ? 5 : 10);
    const double power = std::pow(10, std::floor(std::log10(rough)));
    tick = is_in_decades ? 1 : power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    if (period > 0 && tick > period / 12) tick = period / 8 * std::ceil(8 * tick / period / 1.2);
    low = tick * std::floor(low / tick);
    ticks = std::max(1, static_cast<int>(std::ceil((high - low) / tick - 1e-9)));
    high = low + ticks * tick;
  }

  [[nodiscard]] double place(double value) const { return from + (to - from) * (value - low) / (high - low); }
  [[nodiscard]] double at(int index) const { return tick * (std::round(low / tick) + index) + 0.0; }
  [[nodiscard]] std::string label(int index) const {
    if (period > 0) return fmt::format("{:g}", at(index) - period * std::floor(at(index) / period));
    return fmt::format("{:g}", is_in_decades ? std::pow(10, at(index)) : at(index));
  }

  bool is_in_decades;
  double period;
  double from;  ///< where `low` is drawn
  double to;
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
  double tick = 1;
  int ticks = 1;
};

std::string svg_text(double x, double y, const char* anchor, const std::string& text, const char* colour = "#1c2430") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\" fill=\"{}\">{}</text>\n", x, y, anchor, colour,
                     escape_markup(text));
}

class PlotDrawing {
 public:
  explicit PlotDrawing(const Plot& plot) : plot_(plot), across_(plot, 0), up_(plot, 1) {
    if (!plot.outline.empty()) {
      const double scale = std::min((kPlotRight - kPlotLeft) / (across_.high - across_.low),
                                    (kMapBottom - kPlotTop) / (up_.high - up_.low));
      across_.to = kPlotLeft + scale * (across_.high - across_.low);
      up_.from = kPlotTop + scale * (up_.high - up_.low);
    }
    draw_axes();
    std::string outline;
    for (const auto& piece : plot.outline) outline += step('M', piece[0]) + step('L', piece[1]);
    stroke(outline, "#7d8793", 1);
    for (std::size_t i = 0; i < plot.curves.size(); ++i) draw_curve(plot.curves[i], i);
    const auto has_doubt = [](const Curve& curve) {
      return std::count(curve.doubts.begin(), curve.doubts.end(), true) > 0;
    };
    if (std::ranges::any_of(plot.curves, has_doubt)) add_to_legend("○ doubtful", "#1c2430");
    draw_limits_and_marks();
  }

  [[nodiscard]] const std::string& svg() const { return svg_; }
  [[nodiscard]] double width() const { return width_; }
  [[nodiscard]] double height() const { return std::max(up_.from + kBelowPlot, legend_bottom_ + 10); }

 private:
  [[nodiscard]] std::string step(char command, const std::array<double, 2>& point) const {
    return fmt::format("{}{:.1f} {:.1f}", command, across_.place(point[0]), up_.place(point[1]));
  }

  void stroke(const std::string& path, const char* colour, double width, const char* more = "") {
    if (path.empty()) return;
    svg_ += fmt::format(
        "<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\" stroke-linecap=\"round\" "
        "stroke-linejoin=\"round\"{}/>\n",
        path, colour, width, more);
  }

  void add_to_legend(const std::string& text, const char* colour) {
    svg_ += svg_text(across_.to + 14, legend_bottom_ += 17, "start", text, colour);
    width_ = std::max(width_, across_.to + 20 + 7 * static_cast<double>(text.size()));
  }

  void draw_axes() {
    std::string grid;
    for (int i = 0; i <= across_.ticks; ++i) {
      grid += step('M', {across_.at(i), up_.low}) + step('L', {across_.at(i), up_.high});
      svg_ += svg_text(across_.place(across_.at(i)), up_.from + 16, "middle", across_.label(i));
    }
    for (int i = 0; i <= up_.ticks; ++i) {
      grid += step('M', {across_.low, up_.at(i)}) + step('L', {across_.high, up_.at(i)});
      svg_ += svg_text(kPlotLeft - 6, up_.place(up_.at(i)) + 4, "end", up_.label(i));
    }
    stroke(grid, "#e3e7ec", 1);
    svg_ += svg_text((kPlotLeft + across_.to) / 2, up_.from + 34, "middle", plot_.x_label);
    svg_ +=
        "<g transform=\"rotate(-90)\">" + svg_text(-(kPlotTop + up_.from) / 2, 16, "middle", plot_.y_label) + "</g>\n";
  }

  /// One polygon for each unbroken run, cut off at the plot's edges.
  void draw_band(const Curve& curve, const char* colour) {
    std::string path;
    for (std::size_t first = 0, end = 0; first < curve.half_widths.size(); first = end + 1) {
      for (end = first; end < curve.points.size() && std::isfinite(curve.points[end][1]);) ++end;
      for (std::size_t k = 0; k < 2 * (end - first); ++k) {
        const bool is_upper = first + k < end;
        const std::size_t i = is_upper ? first + k : 2 * end - first - k - 1;
        const double y = std::clamp(curve.points[i][1] + (is_upper ? 1 : -1) * curve.half_widths[i], up_.low, up_.high);
        path += step(k == 0 ? 'M' : 'L', {curve.points[i][0], y});
      }
    }
    if (!path.empty()) svg_ += fmt::format("<path d=\"{}\" fill=\"{}\" fill-opacity=\"0.15\"/>\n", path, colour);
  }

  void draw_curve(const Curve& curve, std::size_t index) {
    constexpr std::array kColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};
    const char* colour = kColours[index % kColours.size()];
    const bool is_dashed = index / kColours.size() % 2 == 1 && !curve.dots;
    draw_band(curve, colour);
    std::string path;
    bool is_joined = false;
    for (std::size_t i = 0; i < curve.points.size(); ++i) {
      const std::array<double, 2>& point = curve.points[i];
      const bool is_doubtful = i < curve.doubts.size() && curve.doubts[i];
      if (std::isfinite(point[1]) && is_doubtful) {
        svg_ += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"2.3\" fill=\"none\" stroke=\"{}\"/>\n",
                            across_.place(point[0]), up_.place(point[1]), colour);
      } else if (std::isfinite(point[1])) {
        path += is_joined ? step('L', point) : step('M', point) + "h0.01";
      }
      is_joined = std::isfinite(point[1]) && !curve.dots && !is_doubtful;
    }
    stroke(path, colour, curve.dots ? 5 : 1.6, is_dashed ? " stroke-dasharray=\"5 4\"" : "");
    add_to_legend((is_dashed ? "- - " : "") + curve.name, colour);
  }

  void draw_limits_and_marks() {
    constexpr const char* kRed = "#b3261e";
    for (const double limit : plot_.limits)
      stroke(step('M', {across_.low, limit}) + step('L', {across_.high, limit}), kRed, 1, " stroke-dasharray=\"6 4\"");
    if (!plot_.limits.empty()) add_to_legend("- - tolerance", kRed);
    for (const auto& [place, name] : plot_.marks) {
      stroke(step('M', {place, up_.low}) + step('L', {place, up_.high}), kRed, 1);
      svg_ += svg_text(across_.place(place), kPlotTop - 3, "middle", name, kRed);
    }
  }

  const Plot& plot_;
  PlotAxis across_;
  PlotAxis up_;
  std::string svg_;
  double legend_bottom_ = kPlotTop - 5;
  double width_ = 860;
};

}  // namespace

std::string format_plots(const std::vector<Plot>& plots) {
  std::string all;
  double width = 0;
  double height = 0;
  for (const Plot& plot : plots) {
    const PlotDrawing drawing(plot);
    all += fmt::format("<g transform=\"translate(0 {:.0f})\">\n{}</g>\n", height, drawing.svg());
    width = std::max(width, drawing.width());
    height += drawing.height();
  }
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {0:.0f} {1:.0f}\" width=\"{0:.0f}\" "
      "font-family=\"sans-serif\" "
      "font-size=\"12\">\n"
      "<rect width=\"{0:.0f}\" height=\"{1:.0f}\" fill=\"#fff\"/>\n{2}</svg>\n",
      width, height, all);
}

}  // namespace rayfit
