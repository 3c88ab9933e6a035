#include "core/results/treatment_report.h"

#include <set>

#include "core/image/overlay.h"
#include "core/io/formats/html.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

std::string correction_table(const Correction& correction) {
  std::vector<std::string> heads{""};
  std::array<std::vector<std::string>, 7> rows{{{"Correction"},
                                                {"95% interval"},
                                                {"Tolerance"},
                                                {"Left uncorrected"},
                                                {"New read-out"},
                                                {"Expected"},
                                                {"On the bone"}}};
  for (int i = 0; i < 6; ++i) {
    const bool is_made = i < correction.freedom;
    heads.push_back(fmt::format("{} ({})", kCouchAxes[i].name, i < 3 ? "mm" : "°"));
    const char* style = !correction.is_trusted ? "unsure" : correction.exceeds(i) ? "bad" : "";
    rows[0].push_back(is_made ? fmt::format("<b class=\"{}\">{}</b>", style, correction.shown(i)) : "no axis");
    rows[1].push_back(is_made && correction.values[i] && correction.half_widths
                          ? fmt::format("± {:.2f}", (*correction.half_widths)[i])
                          : "");
    rows[2].push_back(
        fmt::format("{:g}{}", correction.tolerance(i),
                    correction.is_trusted && correction.exceeds(i) ? ", <span class=\"bad\">exceeded</span>" : ""));
    rows[3].push_back(!is_made && correction.left_degrees
                          ? fmt::format("{:+.1f}", rounded((*correction.left_degrees)[i - 3], 1))
                          : "");
    const std::optional<double>& readout = correction.new_readouts[i];
    rows[4].push_back(is_made && readout ? fmt::format("{:.1f}", rounded(*readout, 1)) : "");
    for (const auto& [row, values] : {std::pair(5, correction.expected), std::pair(6, correction.of_bone)})
      rows[row].push_back(is_made && values ? fmt::format("{:+.1f}", rounded((*values)[i], 1)) : "");
  }
  std::string table = "<table>" + html_row(heads, true);
  for (const std::vector<std::string>& row : rows) {
    if (std::ranges::count(row, "") < 6) table += html_row(row);
  }
  return table + "</table>\n";
}

/// Whether a file's name says only what it holds. Any other may name the patient.
bool is_impersonal(const Path& file) {
  static const std::set<std::string> words{"ap",   "ct", "dicom", "image",  "kv",       "lateral",   "pa",
                                           "plan", "rp", "rs",    "rtplan", "rtstruct", "structures"};
  static const std::set<std::string> extensions{"", ".dcm", ".mha", ".nii", ".nii.gz", ".nrrd"};
  const std::string name = folded_case(file.string());
  const std::string stem = name.substr(0, name.find('.'));
  return words.contains(stem) && extensions.contains(name.substr(stem.size()));
}

std::string input_row(const Result& result, const std::string& role, const Source& source, const std::string& date) {
  const Path file = (source.path() / "").parent_path().filename();
  const std::string name = result.is_anonymous && !is_impersonal(file) ? "" : file.string();
  const auto hash = result.input_hashes.find(source.path());
  return html_row({escape_markup(role), escape_markup(name), escape_markup(date),
                   hash == result.input_hashes.end() ? "" : hash->second.substr(0, 12)});
}

std::string machine_in(const Result& result) {
  return result.loaded.record.machine.empty() ? "not named" : escape_markup(result.loaded.record.machine);
}

std::string what_was_matched(const Result& result) {
  if (const Markers& markers = result.loaded.scene.objects[0].markers; markers.give_pose()) {
    const std::optional<MarkerEvidence>& found = result.outcome.objects[0].evidence.markers;
    return found && !found->give_pose
               ? "the whole CT, as its markers were not found"
               : fmt::format("{} marker{}", markers.all.size(), markers.all.size() == 1 ? "" : "s");
  }
  std::vector<std::string> objects;
  for (const ObjectEntry& object : result.input.objects) {
    std::vector<std::string> limits;
    if (object.label)
      limits.push_back(object.label->values.empty()
                           ? "all labels of a map"
                           : fmt::format("the labels {}", fmt::join(object.label->values, ", ")));
    if (object.region)
      limits.push_back(fmt::format("the box from ({:.0f}) to ({:.0f}) mm", fmt::join(object.region->min(), ", "),
                                   fmt::join(object.region->max(), ", ")));
    if (object.threshold) limits.push_back(fmt::format("values from {:g} up", *object.threshold));
    objects.push_back(object.options.material ? "a mesh"
                      : limits.empty()        ? "the whole CT"
                                              : fmt::format("a part of the CT: {}", fmt::join(limits, ", and ")));
  }
  const RadiotherapyEntry entry = result.input.radiotherapy.value_or(RadiotherapyEntry{});
  if (!entry.match.empty()) {
    if (objects[0] == "the whole CT") objects.clear();
    objects.insert(objects.begin(),
                   fmt::format("{}, with a margin of {:g} mm", result.loaded.structures[0].name, entry.margin_mm));
  }
  for (std::size_t i = 0; i < result.input.views.size(); ++i) {
    if (result.input.views[i].mask)
      objects.push_back(fmt::format("only within a mask in {}", result.loaded.scene.views[i].name));
  }
  return fmt::format("{}", fmt::join(objects, "; "));
}

std::string swatch(const Rgb& colour, const std::string& name) {
  return fmt::format("<span style=\"color: #{:02x}{:02x}{:02x}\">&#9632;</span> {}", colour.red, colour.green,
                     colour.blue, escape_markup(name));
}

}  // namespace

std::string correction_section(const Result& result, std::size_t object) {
  const ObjectOutcome& found = result.outcome.objects[object];
  const std::optional<Correction> correction = result.correction(object);
  const std::optional<bool> is_within = correction ? correction->is_within_tolerance() : std::nullopt;
  const char* style = is_within == true ? "good" : is_within || found.verdict != Verdict::trusted ? "bad" : "unsure";
  std::string html = fmt::format("<h2>Couch correction{}</h2>\n<p class=\"conclusion {}\">{}</p>\n",
                                 result.outcome.objects.size() > 1 ? " for " + escape_markup(found.name) : "", style,
                                 correction ? correction->conclusion() : "There is no correction: the match failed.");
  if (correction)
    html += correction_table(*correction) + fmt::format("<p>In IEC 61217, for a couch of {} axes. It is {}.</p>\n",
                                                        correction->freedom, escape_markup(kCouchConvention));
  return html + fmt::format("<p>The match is {}</p>\n", html_badge(name_of(found.verdict))) + html_list(found.texts());
}

std::string treatment_section(const Result& result) {
  const LoadedCase& loaded = result.loaded;
  const RadiotherapyEntry entry = result.input.radiotherapy.value_or(RadiotherapyEntry{});
  const TreatmentSetUp& plan = loaded.plan.value();
  std::string html = "<h2>Inputs</h2>\n<table>" + html_row({"", "File", "Date", "Hash"}, true);
  for (std::size_t i = 0; i < loaded.objects.size(); ++i)
    html += input_row(result, "CT", result.input.objects[i].volume, loaded.objects[i].source.set_up.date);
  if (entry.plan) html += input_row(result, "Plan " + loaded.record.plan_label, *entry.plan, loaded.record.plan_date);
  if (entry.structures) html += input_row(result, "Structures", *entry.structures, "");
  for (std::size_t i = 0; i < loaded.scene.views.size(); ++i) {
    if (const std::optional<Source>& image = result.input.views[i].image)
      html += input_row(result, "Image " + loaded.scene.views[i].name, *image, loaded.record.image_dates[i]);
  }
  return html + "</table>\n<table>" + html_row({"Machine", machine_in(result)}) +
         html_row({"Isocentre in the CT", fmt::format("{:.1f}, {:.1f}, {:.1f} mm (DICOM x, y, z)", plan.isocentre.x(),
                                                      plan.isocentre.y(), plan.isocentre.z())}) +
         html_row({"Patient position", name_of(plan.position)}) +
         html_row(
             {"Couch when imaged", fmt::format("angle {:g}°, pitch {:.1f}°, roll {:.1f}°", plan.couch_degrees,
                                               rounded(plan.present_tilt.x(), 1), rounded(plan.present_tilt.y(), 1))}) +
         html_row({"Matched on", escape_markup(what_was_matched(result))}) + "</table>\n";
}

std::string overlay_legend(const Result& result) {
  std::vector<std::string> parts{swatch(object_colour(0), "the CT's bone"),
                                 swatch(kIsocentreColour, "the machine's isocentre")};
  for (std::size_t i = 0; i < result.loaded.structures.size(); ++i)
    parts.push_back(swatch(structure_colour(i), result.loaded.structures[i].name));
  return fmt::format("<p>{}</p>\n", fmt::join(parts, " &nbsp; "));
}

std::string signature_section(const Result& result) {
  std::string html =
      patient_line(result) +
      fmt::format(
          "<p><b>Machine:</b> {}. <b>Plan:</b> {}. <b>Imaged:</b> {}.</p>\n", machine_in(result),
          result.loaded.record.plan_label.empty() ? "not named" : escape_markup(result.loaded.record.plan_label),
          std::ranges::max(result.loaded.record.image_dates).empty()
              ? "not dated"
              : escape_markup(std::ranges::max(result.loaded.record.image_dates)));
  for (std::size_t i = 0; i < result.outcome.objects.size(); ++i) {
    const std::optional<Correction> correction = result.correction(i);
    html += correction ? fmt::format("<p>{}</p>\n{}", correction->conclusion(), correction_table(*correction))
                       : "<p>There is no correction.</p>\n";
  }
  return html_signatures(html);
}

std::string patient_line(const Result& result) {
  if (result.is_anonymous) return "";
  const std::vector<Path>& files = result.loaded.objects[0].source.set_up.files;
  return fmt::format("<p><b>Patient:</b> {}</p>\n", files.empty() ? "not known, as the CT is not DICOM"
                                                                  : escape_markup(DicomFile(files[0]).identity()));
}

}  // namespace rayfit
