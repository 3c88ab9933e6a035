#include "core/workflow/treatment/motion_files.h"

#include "core/base/version.h"
#include "core/io/formats/html.h"
#include "core/io/formats/plot.h"
#include "core/io/table.h"
#include "core/io/text.h"
#include "core/results/treatment_report.h"

namespace rayfit {
namespace {

/// The gantry's angles, without their jumps at 360.
std::vector<double> unwrapped_angles(std::span<const MotionImage> images) {
  std::vector<double> angles;
  for (const MotionImage& image : images)
    angles.push_back(angles.empty() ? image.gantry_degrees
                                    : angles.back() + std::remainder(image.gantry_degrees - angles.back(), 360));
  return angles;
}

std::vector<Plot> motion_plots(const TargetMotion& motion) {
  Plot by_time{"Seconds", "Shift from the plan (mm)"};
  for (int axis = 0; axis < 3; ++axis) {
    Curve& curve = by_time.curves.emplace_back(Curve{kCouchAxes[axis].name});
    for (const MotionImage& image : motion.images) {
      curve.points.push_back({image.seconds, image.shift ? image.shift->mm[axis] : NAN});
      curve.half_widths.push_back(image.shift ? image.shift->half_widths[axis] : 0);
    }
  }
  by_time.limits = {-motion.tolerance_mm, motion.tolerance_mm};
  Plot by_angle{.x_label = "Gantry angle (degrees)",
                .y_label = "Shift across the beam (mm)",
                .curves = {{"measured", {}, true}, {"not trusted", {}, true}},
                .limits = {motion.tolerance_mm},
                .x_period = 360};
  const std::vector<double> angles = unwrapped_angles(motion.images);
  for (std::size_t i = 0; i < angles.size(); ++i) {
    const std::optional<double>& mm = motion.images[i].deviation.across_beam_mm;
    by_angle.curves[mm ? 0 : 1].points.push_back({angles[i], mm.value_or(0)});
  }
  if (by_angle.curves[1].points.empty()) by_angle.curves.pop_back();
  if (const std::optional<std::size_t> first = motion.first_outside()) {
    by_time.marks = {{motion.images[*first].seconds, "left at " + motion.images[*first].clock}};
    by_angle.marks = {{angles[*first], "left"}};
  }
  return {by_time, by_angle};
}

/// Only those at which something changes, as an arc may have thousands.
std::string motion_events(const TargetMotion& motion) {
  std::string html =
      "<h2>Changes</h2>\n<table class=\"tight\">" + html_row({"Image", "Time", "Gantry", "Tolerance", "Across the beam",
                                                              "Lateral", "Longitudinal", "Vertical", "Match"},
                                                             true);
  for (std::size_t i = 0; i < motion.images.size(); ++i) {
    const MotionImage& image = motion.images[i];
    const Deviation& own = image.deviation;
    if (i > 0 && i + 1 < motion.images.size() && own.position == motion.images[i - 1].deviation.position &&
        image.judgement.codes() == motion.images[i - 1].judgement.codes())
      continue;
    std::vector<std::string> cells{std::to_string(i), image.clock, fmt::format("{:g}°", image.gantry_degrees),
                                   fmt::format("<span class=\"{}\">{}</span>",
                                               own.position == Position::outside ? "bad" : "", name_of(own.position)),
                                   own.across_beam_mm ? fmt::format("{:.1f}", *own.across_beam_mm) : ""};
    for (int axis = 0; axis < 3; ++axis)
      cells.push_back(image.shift ? fmt::format("{:+.1f}&nbsp;±&nbsp;{:.1f}", rounded(image.shift->mm[axis], 1),
                                                image.shift->half_widths[axis])
                                  : "");
    cells.push_back(name_of(image.judgement.verdict));
    for (const ReasonCode code :
         {ReasonCode::marker_migrated, ReasonCode::marker_not_found, ReasonCode::inputs_conflict})
      cells.back() += image.judgement.has(code) ? ", " + name_of(code) : "";
    html += html_row(cells);
  }
  return html + "</table>\n";
}

}  // namespace

std::string motion_table(const TargetMotion& motion) {
  std::string table = "image,time,time_s,gantry_degrees,verdict,tolerance,across_beam_mm";
  for (const char* form : {",{}_mm", ",{}_half_width_mm"}) {
    for (int axis = 0; axis < 3; ++axis) table += fmt::format(fmt::runtime(form), kCouchAxes[axis].name);
  }
  table += ",reasons,delay_ms,rayfit_motion\n";
  for (std::size_t i = 0; i < motion.images.size(); ++i) {
    const MotionImage& image = motion.images[i];
    const std::optional<double>& across = image.deviation.across_beam_mm;
    table += fmt::format("{},{},{:.3f},{:g},{},{},{},{},{},{:.2f},1\n", i, image.clock, image.seconds,
                         image.gantry_degrees, name_of(image.judgement.verdict), name_of(image.deviation.position),
                         across ? fmt::format("{:.3f}", *across) : "",
                         image.shift ? fmt::format("{:.3f},{:.3f}", fmt::join(image.shift->mm, ","),
                                                   fmt::join(image.shift->half_widths, ","))
                                     : ",,,,,",
                         fmt::join(image.judgement.codes(), " "), 1e3 * image.delay_seconds);
  }
  return table;
}

Json motion_json(const TargetMotion& motion) {
  const std::optional<std::size_t> first = motion.first_outside();
  Json json{{"rayfit_motion", 1},
            {"version", kVersion},
            {"conclusion", motion.conclusion()},
            {"on_markers", motion.is_of_markers},
            {"tolerance_mm", motion.tolerance_mm},
            {"first_outside", first ? Json(*first) : Json()},
            {"cancelled", motion.is_stopped},
            {"warnings", motion.findings.warnings},
            {"assumptions", motion.findings.assumptions},
            {"images", Json::array()}};
  for (const MotionImage& image : motion.images) {
    const std::optional<double>& across = image.deviation.across_beam_mm;
    json["images"].push_back({{"file", name_as_text(image.file.filename().string())},
                              {"frame", image.frame},
                              {"time", image.clock},
                              {"seconds", image.seconds},
                              {"gantry_degrees", image.gantry_degrees},
                              {"verdict", name_of(image.judgement.verdict)},
                              {"reasons", image.judgement.texts()},
                              {"position", name_of(image.deviation.position)},
                              {"across_beam_mm", across ? Json(*across) : Json()},
                              {"shift_mm", image.shift ? json_list(image.shift->mm) : Json()},
                              {"half_widths_mm", image.shift ? json_list(image.shift->half_widths) : Json()}});
  }
  return json;
}

std::string motion_page(const TargetMotion& motion, const Result& first) {
  const bool is_within = !motion.is_stopped && std::ranges::all_of(motion.images, [](const MotionImage& image) {
    return image.deviation.position < Position::outside;
  });
  const std::vector<std::string> warnings = texts_of(first.loaded.warnings);
  return html_page(
      "Motion during treatment",
      patient_line(first) +
          fmt::format("<p class=\"conclusion {}\">{}</p>\n",
                      motion.first_outside() ? "bad"
                      : is_within            ? "good"
                                             : "unsure",
                      escape_markup(motion.conclusion())) +
          format_plots(motion_plots(motion)) +
          "<p>Shifts are the target's from its planned position, in mm along the couch's IEC 61217 axes; a "
          "correction would have the other sign. Each image "
          "measures the shift across its beam. The rest comes from the neighbouring angles, and the bands "
          "are 95% intervals.</p>\n" +
          motion_events(motion) + (warnings.empty() ? "" : "<h2>Warnings</h2>\n" + html_list(warnings)) +
          treatment_section(first) + "<h2>Assumptions</h2>\n" + html_list(motion.findings.assumptions) +
          html_signatures("<p>" + escape_markup(motion.conclusion()) + "</p>"));
}

}  // namespace rayfit
