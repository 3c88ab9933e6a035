#include "core/results/marker_report.h"

#include "core/io/formats/html.h"
#include "core/io/text.h"

namespace rayfit {

std::string markers_section(const Outcome& outcome) {
  std::string html;
  for (const ObjectOutcome& object : outcome.objects) {
    if (!object.evidence.markers) continue;
    html += fmt::format("<h2>Markers{}</h2>\n<table>",
                        outcome.objects.size() > 1 ? " of " + escape_markup(object.name) : "") +
            html_row({"Marker", "State", "Residual (mm)", "Seen in", "In the CT (mm)"}, true);
    for (const MarkerMatch& marker : object.evidence.markers->each) {
      const auto views =
          std::ranges::count_if(marker.pixels, [](const std::optional<Vec2>& pixel) { return pixel.has_value(); });
      html += html_row({escape_markup(marker.name),
                        fmt::format("<span class=\"{}\">{}</span>", marker.state == MarkerState::found ? "" : "bad",
                                    name_of(marker.state)),
                        marker.is_seen() ? fmt::format("{:.2f}", marker.residual_mm) : "",
                        fmt::format("{} of {} views", views, marker.pixels.size()),
                        fmt::format("{:.1f}", fmt::join(marker.place, ", "))});
    }
    html += "</table>\n";
  }
  return html;
}

}  // namespace rayfit
