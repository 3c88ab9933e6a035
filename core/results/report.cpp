#include "core/results/report.h"

#include "core/case/settings_json.h"
#include "core/io/formats/html.h"
#include "core/io/formats/plot.h"
#include "core/io/text.h"
#include "core/results/marker_report.h"
#include "core/results/screw_report.h"
#include "core/results/treatment_report.h"

namespace rayfit {
namespace {

std::string vector_row(const char* label, const Vec3& values) {
  return html_row({label, fmt::format("{:.2f}", rounded(values.x(), 2)), fmt::format("{:.2f}", rounded(values.y(), 2)),
                   fmt::format("{:.2f}", rounded(values.z(), 2))});
}

std::string pose_section(const ObjectOutcome& object, bool is_planned, bool is_in_given_world) {
  std::string html =
      "<table>" + html_row({"world_from_volume", "x", "y", "z"}, true) +
      vector_row("Translation (mm)", object.world_from_volume.translation()) +
      vector_row("Rotation, Rz Ry Rx (degrees)", angles_from_rotation(object.world_from_volume.linear()));
  if (object.evidence.uncertainty && is_in_given_world) {
    html += vector_row(is_planned ? "The CT's isocentre in the room (mm)" : "Bone's centroid in the world (mm)",
                       object.evidence.uncertainty->centre) +
            vector_row("95% interval of that point (&plusmn; mm)", object.evidence.uncertainty->shift_mm) +
            vector_row("95% interval of rotations about it (&plusmn; degrees)",
                       object.evidence.uncertainty->rotation_degrees);
  }
  html += "</table>\n";
  if (object.evidence.bound) html += fmt::format("<p>The {}.</p>\n", bound_in_words(object.evidence));
  if (object.evidence.rivals.empty()) return html;
  html += "<table>" + html_row({"Rival's score", "Distance (mm)", "Rotation (degrees)"}, true);
  for (const Rival& rival : object.evidence.rivals) {
    html += html_row({fmt::format("{:.0f}%", 100 * rival.relative_score), fmt::format("{:.1f}", rival.distance_mm),
                      fmt::format("{:.1f}", rival.degrees)});
  }
  return html + "</table>\n";
}

std::string points_section(const ObjectOutcome& object, std::span<const View> views) {
  if (object.points.empty()) return "";
  std::vector<std::string> titles{"Point", "Verdict", "95% radius (mm)"};
  for (const View& view : views) titles.push_back("Stored pixel in " + escape_markup(view.name));
  std::string html = "<table>" + html_row(titles, true);
  for (const auto& [label, point] : object.points) {
    std::vector<std::string> cells{escape_markup(label), html_badge(name_of(point.verdict)),
                                   fmt::format("{:.2f}", point.radius_mm)};
    for (const Vec2& pixel : point.pixels) cells.push_back(fmt::format("{:.1f}, {:.1f}", pixel.x(), pixel.y()));
    html += html_row(cells);
  }
  return html + "</table>\n";
}

std::string non_rigid_legend(const Outcome& outcome) {
  std::string html;
  for (const ObjectOutcome& object : outcome.objects) {
    if (!object.shows_non_rigid_residual() || !object.evidence.non_rigid) continue;
    const std::optional<LocalMatch>& part = object.evidence.worst_part;
    if (object.evidence.non_rigid.value().unmatched || (part && has_moved(*part, object.evidence.pixel_mm)))
      html += fmt::format("<p>A red ring marks the bone of {} that the images do not show there.</p>\n",
                          escape_markup(object.name));
    if (object.evidence.non_rigid.value().deformation.is_none() ||
        !parts_move(object.evidence.non_rigid.value(), object.evidence.pixel_mm))
      continue;
    html += fmt::format(
        "<p>Red marks the bone of {} that does not fit, and is fullest where it would move by {:.1f} mm. "
        "White arrows show the moves, {} times as long as they are.</p>\n",
        escape_markup(object.name), object.evidence.non_rigid.value().most_mm, kResidualArrowScale);
  }
  return html;
}

Plot convergence(const Outcome& outcome, int object) {
  constexpr std::array kResolutions{"coarsest resolution", "coarse", "fine", "finest"};
  Plot plot{"Seconds", "Score", {}};
  int last_level = -1;
  for (const Step& step : outcome.history) {
    if (step.object != object) continue;
    while (std::ssize(plot.curves) <= step.level) plot.curves.push_back({kResolutions.at(plot.curves.size()), {}});
    auto& points = plot.curves[step.level].points;
    if (step.level != last_level) points.push_back({step.seconds, std::nan("")});
    points.push_back({step.seconds, step.score});
    last_level = step.level;
  }
  return plot;
}

/// The pictures that a reader looks at first.
std::string overlay_section(const Result& result, const std::vector<Overlays>& overlays) {
  std::string html;
  for (std::size_t i = 0; i < overlays.size(); ++i)
    html += overlays[i].after.html(result.loaded.scene.views[i].name + ", under the edges as registered");
  return html + "\n" + (result.loaded.plan ? overlay_legend(result) : "") + non_rigid_legend(result.outcome);
}

std::string comparison_section(const Result& result, const std::vector<Overlays>& overlays) {
  std::string html;
  for (std::size_t i = 0; i < overlays.size(); ++i) {
    const std::string& name = result.loaded.scene.views[i].name;
    html += fmt::format("<section>{}{}{}</section>\n<section>{}{}</section>\n",
                        i > 0 ? "" : "<h2>The X-rays beside their DRRs</h2>\n", overlays[i].xray.html(name),
                        overlays[i].drr.html(name + ", the DRR as registered"),
                        overlays[i].checkerboard.html(name + ", in turn with the DRR"),
                        overlays[i].before.html(name + ", at the initial pose"));
  }
  return html;
}

std::string conclusion_of(const Result& result) {
  const Outcome& outcome = result.outcome;
  std::vector<std::string> doubted;
  double bound_mm = 0;
  for (const ObjectOutcome& object : outcome.objects) {
    if (object.verdict != Verdict::trusted) doubted.push_back(fmt::format("'{}'", object.name));
    bound_mm = std::max(bound_mm, object.error_bound_mm());
  }
  const bool lacks_depth =
      std::ranges::any_of(outcome.objects, [](const ObjectOutcome& object) { return object.evidence.depth_is_weak; });
  const std::string sentence =
      doubted.empty() ? fmt::format("The match to the X-rays is trusted, to {:.1f} mm{}.",
                                    std::ceil(10 * bound_mm) / 10, lacks_depth ? " across the beams" : "")
                      : fmt::format("The match of {} to the X-rays is not trusted.", fmt::join(doubted, ", "));
  // A trusted match is no good news of the screws or the joints.
  const std::string of_screws = screws_in_a_sentence(outcome);
  std::string of_joints;
  for (const JointPose& joint : result.joints()) {
    if (joint.verdict != Verdict::trusted) of_joints += fmt::format(" Joint '{}' is not trusted.", joint.name);
  }
  return fmt::format("<p class=\"conclusion {}\">{} {}</p>\n",
                     !outcome.all_trusted() || !of_joints.empty() ? "unsure"
                     : of_screws.empty()                          ? "good"
                                                                  : "",
                     escape_markup(sentence + of_joints), of_screws);
}

/// Why each object that is not trusted is not.
std::string doubts_section(const Outcome& outcome) {
  std::vector<std::string> doubts;
  for (const ObjectOutcome& object : outcome.objects) {
    if (object.verdict != Verdict::trusted && !object.reasons.empty())
      doubts.push_back(fmt::format("{}: {}", object.name, object.reasons[0].text));
  }
  return html_list(doubts);
}

std::string displacements_section(const Result& result) {
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < result.outcome.objects.size(); ++i) {
    if (const std::optional<RelativePose> relative = result.relative(i))
      lines.push_back(fmt::format("{}: {}", result.outcome.objects[i].name, relative->in_words()));
  }
  for (const JointPose& joint : result.joints()) lines.push_back(joint.in_words());
  return lines.empty() ? "" : "<h2>Pieces and joints</h2>\n" + html_list(lines);
}

std::string objects_section(const Result& result) {
  const bool is_planned = result.loaded.plan.has_value();
  std::string html;
  for (int i = 0; i < std::ssize(result.outcome.objects); ++i) {
    const ObjectOutcome& object = result.outcome.objects[i];
    html += fmt::format("<h2>{} {}</h2>\n",
                        is_planned ? "The pose of " + escape_markup(object.name) : escape_markup(object.name),
                        html_badge(name_of(object.verdict))) +
            (is_planned ? "" : html_list(object.texts())) +
            pose_section(object, is_planned, result.outcome.is_in_given_world()) +
            points_section(object, result.loaded.scene.views);

    if (const Plot plot = convergence(result.outcome, i); !plot.curves.empty()) html += format_plots({plot});
  }
  return html;
}

std::string run_section(const Result& result) {
  std::string html = "<h2>Run</h2>\n<table>" + html_row({"Device", escape_markup(result.hardware)}) +
                     html_row({"Registration", fmt::format("{:.3f} s", result.outcome.seconds)});
  const Json settings = settings_json(result.input.settings);
  for (const auto& [key, value] : settings.items())
    html += html_row({key, value.is_string() ? value.get<std::string>() : value.dump()});
  return html + "</table>";
}

}  // namespace

std::string format_report(const Result& result, const std::vector<Overlays>& overlays) {
  const LoadedCase& loaded = result.loaded;
  std::vector<std::string> all = texts_of(loaded.warnings);
  all.insert(all.end(), result.outcome.notes.begin(), result.outcome.notes.end());
  const std::string warnings = all.empty() ? "" : "<h2>Warnings</h2>\n" + html_list(all);
  const std::string assumptions =
      loaded.assumptions.empty() ? "" : "<h2>Assumptions</h2>\n" + html_list(loaded.assumptions);
  std::string body = patient_line(result);
  const std::string findings = screws_section(result) + displacements_section(result);
  const std::string details = comparison_section(result, overlays) + objects_section(result) + run_section(result);
  if (!loaded.plan) {
    return html_page("Registration report", body + conclusion_of(result) + doubts_section(result.outcome) +
                                                overlay_section(result, overlays) + warnings +
                                                markers_section(result.outcome) + findings + assumptions + details);
  }
  for (std::size_t i = 0; i < loaded.objects.size(); ++i) body += correction_section(result, i);
  return html_page("Set-up verification", body + warnings + markers_section(result.outcome) +
                                              treatment_section(result) + assumptions + "<section><h2>Overlays</h2>\n" +
                                              overlay_section(result, overlays) + "</section>\n" + findings +
                                              signature_section(result) + details);
}

}  // namespace rayfit
