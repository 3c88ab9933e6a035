#include "core/io/results/report.h"

#include "core/case/settings_json.h"
#include "core/io/results/html.h"
#include "core/io/results/plot.h"

namespace rayfit {
namespace {

std::string bullets(const std::vector<std::string>& items) {
  std::string list;
  for (const std::string& item : items) list += fmt::format("<li>{}</li>\n", escape_markup(item));
  return list.empty() ? "" : "<ul>" + list + "</ul>\n";
}

std::string vector_row(const char* label, const Vec3& values) {
  return html_row(
      {label, fmt::format("{:.2f}", values.x()), fmt::format("{:.2f}", values.y()), fmt::format("{:.2f}", values.z())});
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

std::string couch_section(const TreatmentSetUp& plan, const Rigid& pose, int freedom) {
  const CouchCorrection couch = couch_correction(plan, pose);
  std::vector<std::string> cells;
  for (const double value : {couch.shift_mm.x(), couch.shift_mm.y(), couch.shift_mm.z(), couch.yaw_degrees,
                             couch.pitch_degrees, couch.roll_degrees}) {
    cells.push_back(fmt::format("{:+.1f}", value));
  }
  return fmt::format(
      "<p>Couch correction with {} degrees of freedom ({}), along the couch's IEC 61217 axes. It takes the patient to "
      "the plan: "
      "Rz(yaw) Rx(pitch) Ry(roll) about the isocentre, right-handed, then the shift.</p>\n<table>{}{}</table>\n",
      freedom, name_of(plan.position),
      html_row({"Lateral (mm)", "Longitudinal (mm)", "Vertical (mm)", "Yaw (&deg;)", "Pitch (&deg;)", "Roll (&deg;)"},
               true),
      html_row(cells));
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
  std::string body = bullets(outcome.notes);
  for (std::size_t i = 0; i < outcome.objects.size(); ++i) {
    const ObjectOutcome& object = outcome.objects[i];
    body += fmt::format("<h2>{} {}</h2>\n", escape_markup(object.name), html_badge(name_of(object.verdict))) +
            bullets(object.texts()) + pose_section(object);
    if (const std::optional<int> freedom = couch_freedom(result, i))
      body += couch_section(*result.loaded.plan, object.world_from_volume, *freedom);
    body += format_plots({convergence(outcome, static_cast<int>(i))});
  }
  body += "<h2>Overlays</h2>\n";
  for (std::size_t i = 0; i < overlays.size(); ++i) {
    const std::string& name = result.loaded.scene.views[i].name;
    body += html_image(overlays[i].before, name + ", at the start") +
            html_image(overlays[i].after, name + ", registered") + "\n";
  }
  body += "<h2>Run</h2>\n" + bullets(result.loaded.warnings) + "<table>" +
          html_row({"Device", escape_markup(result.hardware)}) +
          html_row({"Registration", fmt::format("{:.3f} s", outcome.seconds)});
  const Json settings = settings_json(result.input.settings);
  for (const auto& [key, value] : settings.items())
    body += html_row({key, value.is_string() ? value.get<std::string>() : value.dump()});
  return html_page("Registration report", body + "</table>");
}

}  // namespace rayfit
