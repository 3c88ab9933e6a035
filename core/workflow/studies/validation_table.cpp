#include "core/workflow/studies/validation_table.h"

#include <set>

#include "core/base/version.h"
#include "core/io/formats/html.h"
#include "core/io/table.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

constexpr std::string_view kHeader =
    "rayfit_validation,ct,scanner,voxel_mm,views,start_mm,verdict,right,error_mm,mtre_mm,error_degrees,error_bound_mm,"
    "seconds,error\n";

std::string shown(double value, double factor = 1, int decimals = 2) {
  return std::isnan(value) ? "" : fmt::format("{:.{}f}", factor * value, decimals);
}

/// A row for each group and each distance of the starts.
std::string table_by(const char* heading, const std::map<std::string, std::vector<Trial>>& groups) {
  std::string table = html_row({heading, "Start, mm", "Trials", "Right", "Right and trusted", "Wrong and trusted",
                                "Median error of the right, mm", "Within the bound, %", "Median time, s"},
                               true);
  for (const auto& [name, trials] : groups) {
    for (const CaptureRow& row : summarise_trials(trials)) {
      table +=
          html_row({escape_markup(name), row.start_mm == kNoInitialPose ? "none" : fmt::format("{:g}", row.start_mm),
                    std::to_string(row.trials), std::to_string(row.right), std::to_string(row.trusted_right),
                    std::to_string(row.trusted_wrong), shown(row.median_error_mm), shown(row.bounded, 100, 0),
                    shown(row.median_seconds, 1, 3)});
    }
  }
  return "<table>" + table + "</table>\n";
}

}  // namespace

std::string format_validation_table(std::span<const ValidationRow> rows) {
  std::string table(kHeader);
  for (const ValidationRow& row : rows) {
    const Trial& trial = row.trial;
    table += fmt::format("1,{},{},{:.3f},{},", row.ct, csv_text(row.scanner), row.voxel_mm, row.views);
    table += row.error.empty() ? fmt::format("{},{},{:d},{:.4f},{:.4f},{:.4f},{:.4f},{:.4f},\n",
                                             trial.start_mm == kNoInitialPose ? "" : fmt::format("{}", trial.start_mm),
                                             name_of(trial.verdict), trial.is_right, trial.error_mm, trial.mtre_mm,
                                             trial.error_degrees, trial.bound_mm, trial.seconds)
                               : fmt::format(",,,,,,,,{}\n", row.error);
  }
  return table;
}

std::vector<ValidationRow> parse_validation_table(std::string_view text) {
  if (!text.starts_with(kHeader)) throw InputError("it is no table of a validation that this release can read");
  std::vector<ValidationRow> rows;
  const std::vector<TableRow> lines = parse_table(text);
  for (const TableRow& line : std::span(lines).subspan(1)) {
    ValidationRow& row = rows.emplace_back(ValidationRow{
        .scanner = line.cell(2), .voxel_mm = line.number(3), .views = line.cell(4), .error = line.cell(13)});
    if (!row.error.empty()) continue;
    row.trial = {.start_mm = line.cell(5).empty() ? kNoInitialPose : line.number(5),
                 .verdict = from_name<Verdict>(line.cell(6)).value_or(Verdict::failed),
                 .mtre_mm = line.number(9),
                 .error_mm = line.number(8),
                 .error_degrees = line.number(10),
                 .is_right = line.number(7) != 0,
                 .seconds = line.number(12),
                 .bound_mm = line.number(11)};
  }
  return rows;
}

std::string format_validation_page(std::span<const ValidationRow> rows, int pending, double right_mm) {
  std::map<std::string, std::vector<Trial>> by_views;
  std::map<std::string, std::vector<Trial>> by_scanner;
  std::map<std::string, int> errors;
  std::vector<Trial> all;
  std::set<int> cts;
  for (const ValidationRow& row : rows) {
    if (!row.error.empty()) {
      ++errors[row.error];
      continue;
    }
    cts.insert(row.ct);
    by_views[row.views].push_back(all.emplace_back(row.trial));
    by_scanner[row.scanner].push_back(row.trial);
  }
  std::vector<std::string> left_out;
  for (const auto& [code, count] : errors) left_out.push_back(fmt::format("Not tried, as {}: {}.", code, count));
  if (pending > 0) left_out.push_back(fmt::format("CTs that are still to be done: {}.", pending));
  return html_page(
      "CTs registered to their own scout views",
      fmt::format(
          "<h1>CTs registered to their own scout views</h1>\n<p>rayfit {} made {} registrations of {} CTs. The error "
          "is "
          "the bone's mean distance from where the scanner has it; with one scout, across the beam. People shift by "
          "1 or 2 mm between a scout and the scan, and that counts as error. Right means under {:g} mm and 5 "
          "degrees.</p>\n{}"
          "<h2>By view</h2>\n{}<h2>By scanner</h2>\n{}<h2>Error against the stated bound</h2>\n{}",
          kVersion, all.size(), cts.size(), right_mm, html_list(left_out), table_by("Scouts", by_views),
          table_by("Scanner", by_scanner), format_bound_plot(all)));
}

}  // namespace rayfit
