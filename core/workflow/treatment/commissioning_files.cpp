#include "core/workflow/treatment/commissioning_files.h"

#include "core/base/version.h"
#include "core/case/couch_correction.h"
#include "core/io/formats/html.h"
#include "core/io/formats/plot.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

struct CheckTitles {
  const char* heading;
  const char* method;
  const char* nominal;
};
constexpr std::array<CheckTitles, 4> kCheckTitles{
    {{"The phantom's offset", "The correction that the first set of images asks for.", "Expected"},
     {"Applied and measured shifts", "The couch's motion since the first set of images, on its IEC 61217 axes.",
      "Applied"},
     {"The imager's scale", "What 100 mm at the phantom measure in each image of the first set.", "True"},
     {"The ball bearing",
      "Its distance from the isocentre that the images' headers give: across each beam, and then in the room.",
      "Nominal"}}};

std::string shifts_plot(const Commissioning& done) {
  std::vector<Plot> plots;
  for (const int first : {0, 3}) {
    Plot plot{fmt::format("Applied ({})", kCouchAxes[first].unit),
              fmt::format("Measured less applied ({})", kCouchAxes[first].unit)};
    bool was_moved = false;
    for (const CouchAxis& axis : std::span(kCouchAxes).subspan(first, 3)) {
      Curve& curve = plot.curves.emplace_back(Curve{axis.name, {}, true});
      for (const MachineCheck& check : done.checks) {
        if (check.kind != CheckKind::shift || check.what != axis.name || !check.measured) continue;
        curve.points.push_back({check.nominal, *check.measured - check.nominal});
        plot.limits = {-check.tolerance, check.tolerance};
        was_moved |= check.nominal != 0;
      }
    }
    if (was_moved) plots.push_back(plot);
  }
  return plots.empty() ? "" : format_plots(plots);
}

}  // namespace

Json commissioning_json(const Commissioning& done) {
  Json json{{"rayfit_commissioning", 1},
            {"version", kVersion},
            {"state", name_of(done.state())},
            {"conclusion", done.conclusion()},
            {"machines", done.machines},
            {"stereotactic", done.is_stereotactic},
            {"warnings", done.findings.warnings},
            {"assumptions", done.findings.assumptions},
            {"checks", Json::array()}};
  for (const MachineCheck& check : done.checks) {
    json["checks"].push_back({{"kind", name_of(check.kind)},
                              {"of", check.of},
                              {"what", check.what},
                              {"unit", check.unit},
                              {"nominal", check.nominal},
                              {"measured", check.measured ? Json(*check.measured) : Json()},
                              {"half_width", check.measured ? Json(check.half_width) : Json()},
                              {"tolerance", check.tolerance},
                              {"state", name_of(check.state())}});
  }
  return json;
}

std::string commissioning_page(const Commissioning& done) {
  constexpr std::array kStyles{"good", "unsure", "bad"};
  const auto style_of = [&](CheckState state) { return kStyles[static_cast<int>(state)]; };
  const std::string machines = fmt::format(
      "<p><b>Machine:</b> {}</p>\n",
      done.machines.empty() ? "not named" : escape_markup(fmt::format("{}", fmt::join(done.machines, ", "))));
  const std::string conclusion =
      fmt::format("<p class=\"conclusion {}\">{}</p>\n", style_of(done.state()), escape_markup(done.conclusion()));
  std::string html = machines + conclusion;
  for (std::size_t kind = 0; kind < kCheckTitles.size(); ++kind) {
    std::string rows;
    for (const MachineCheck& check : done.checks) {
      if (check.kind != static_cast<CheckKind>(kind)) continue;
      rows += html_row({escape_markup(check.of), fmt::format("{} ({})", check.what, check.unit),
                        fmt::format("{:.2f}", rounded(check.nominal, 2)),
                        check.measured ? fmt::format("{:.2f} ± {:.2f}", rounded(*check.measured, 2), check.half_width)
                                       : "not measured",
                        check.measured ? fmt::format("{:+.2f}", rounded(*check.measured - check.nominal, 2)) : "",
                        fmt::format("{:g}", check.tolerance),
                        fmt::format("<span class=\"{}\">{}</span>", style_of(check.state()), name_of(check.state()))});
    }
    if (rows.empty()) continue;
    const CheckTitles& titles = kCheckTitles[kind];
    html += fmt::format("<h2>{}</h2>\n<p>{}</p>\n{}<table class=\"tight\">{}{}</table>\n", titles.heading,
                        titles.method, static_cast<CheckKind>(kind) == CheckKind::shift ? shifts_plot(done) : "",
                        html_row({"Images", "", titles.nominal, "Measured (95%)", "Difference", "Tolerance", ""}, true),
                        rows);
  }
  // Warnings may name files, and so a patient.
  if (!done.findings.warnings.empty())
    html += fmt::format("<p class=\"unsure\">commissioning.json has {} warnings.</p>\n", done.findings.warnings.size());
  return html_page("Commissioning", html + html_signatures(machines + conclusion));
}

}  // namespace rayfit
