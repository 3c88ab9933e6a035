#include "core/io/results/report.h"

#include "core/case/settings_json.h"
#include "core/io/results/html.h"
#include "core/io/results/plot.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

std::string bullets(const std::vector<std::string>& items) {
  std::string list;
  for (const std::string& item : items) list += fmt::format("<li>{}</li>\n", escape_markup(item));
  return list.empty() ? "" : "<ul>" + list + "</ul>\n";
}

std::string vector_row(const char* label, const Vec3& values) {
  return html_row({label, fmt::format("{:.2f}", rounded(values.x(), 2)), fmt::format("{:.2f}", rounded(values.y(), 2)),
                   fmt::format("{:.2f}", rounded(values.z(), 2))});
}

std::string pose_section(const ObjectOutcome& object) {
  std::string html =
      "<table>" + html_row({"world_from_volume", "x", "y", "z"}, true) +
      vector_row("Translation (mm)", object.world_from_volume.translation()) +
      vector_row("Rotation, Rz Ry Rx (degrees)", angles_from_rotation(object.world_from_volume.linear()));
  if (object.evidence.uncertainty) {
    html +=
        vector_row("Bone's centroid in the world (mm)", object.evidence.uncertainty->centre) +
        vector_row("95% interval of the centroid (&plusmn; mm)", object.evidence.uncertainty->shift_mm) +
        vector_row("95% interval of turns about it (&plusmn; degrees)", object.evidence.uncertainty->rotation_degrees);
  }
  html += "</table>\n";
  if (object.evidence.rivals.empty()) return html;
  html += "<table>" + html_row({"Rival's score", "Distance (mm)", "Turn (degrees)"}, true);
  for (const Rival& rival : object.evidence.rivals) {
    html += html_row({fmt::format("{:.0f}%", 100 * rival.relative_score), fmt::format("{:.1f}", rival.distance_mm),
                      fmt::format("{:.1f}", rival.degrees)});
  }
  return html + "</table>\n";
}

std::string couch_section(const Correction& correction) {
  std::vector<std::string> heads;
  std::vector<std::string> cells;
  for (const CouchAxis& axis : kCouchAxes) {
    cells.push_back(correction.shown(heads.size()));
    heads.push_back(fmt::format("{} ({})", axis.name, axis.unit));
  }
  return fmt::format(
      "<p>{}Couch correction with {} degrees of freedom ({}), in IEC 61217. It is {}.</p>\n<table>{}{}</table>\n",
      correction.is_trusted ? "" : "<b>Do not apply: the match is doubtful.</b> ", correction.freedom,
      name_of(correction.plan.position), kCouchConvention, html_row(heads, true), html_row(cells));
}

Plot convergence(const Outcome& outcome, int object) {
  Plot plot{"Seconds", "Score", {}};
  int last_level = -1;
  for (const Step& step : outcome.history) {
    if (step.object != object) continue;
    while (std::ssize(plot.curves) <= step.level)
      plot.curves.push_back({fmt::format("Level {}", plot.curves.size() + 1), {}});
    auto& points = plot.curves[step.level].points;
    if (step.level != last_level) points.push_back({step.seconds, std::nan("")});
    points.push_back({step.seconds, step.score});
    last_level = step.level;
  }
  return plot;
}

}  // namespace

std::string format_report(const Result& result, const std::vector<Overlays>& overlays) {
  const Outcome& outcome = result.outcome;
  std::string body = bullets(result.loaded.warnings) + bullets(outcome.notes);
  for (std::size_t i = 0; i < outcome.objects.size(); ++i) {
    const ObjectOutcome& object = outcome.objects[i];
    body += fmt::format("<h2>{} {}</h2>\n", escape_markup(object.name), html_badge(name_of(object.verdict))) +
            bullets(object.texts()) + pose_section(object);
    if (const std::optional<Correction> correction = result.correction(i)) body += couch_section(*correction);
    body += format_plots({convergence(outcome, static_cast<int>(i))});
  }
  body += "<h2>Overlays</h2>\n";
  for (std::size_t i = 0; i < overlays.size(); ++i) {
    const std::string& name = result.loaded.scene.views[i].name;
    body += html_image(overlays[i].before, name + ", at the start") +
            html_image(overlays[i].after, name + ", registered") + "\n";
  }
  if (!result.loaded.assumptions.empty()) body += "<h2>Assumed</h2>\n" + bullets(result.loaded.assumptions);
  body += "<h2>Run</h2>\n<table>" + html_row({"Device", escape_markup(result.hardware)}) +
          html_row({"Registration", fmt::format("{:.3f} s", outcome.seconds)});
  const Json settings = settings_json(result.input.settings);
  for (const auto& [key, value] : settings.items())
    body += html_row({key, value.is_string() ? value.get<std::string>() : value.dump()});
  return html_page("Registration report", body + "</table>");
}

}  // namespace rayfit
