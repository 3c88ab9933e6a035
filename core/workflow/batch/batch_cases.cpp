#include "core/workflow/batch/batch_cases.h"

#include <algorithm>
#include <map>

#include "core/case/case_file.h"
#include "core/case/case_json.h"
#include "core/case/export_folder.h"
#include "core/io/limits.h"
#include "core/io/table.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

template <class Read>
BatchCase make_case(std::string name, const Path& source, const Read& read) {
  BatchCase item{std::move(name), source, std::nullopt, ""};
  try {
    item.input = read();
  } catch (const InputError& error) {
    item.error = diagnostic_of(error);
  }
  return item;
}

/// One that is empty, damaged, unreadable or only lacks its version counts too: it should be named, not passed over.
bool may_be_a_case(const Path& file, Warnings& warnings) {
  const std::string extension = extension_of(file);
  if (extension != ".json" && extension != ".cfg") return false;
  std::string text;
  try {
    text = decode_text(read_head(file, limits::kTextBytes));
    if (extension == ".cfg") return text.find("mayaCam_csv") != std::string::npos;
    const Json json = parse_json(text);
    if (json.is_object() && json.contains("rayfit_case")) return true;
    const auto is_ours = [](const auto& item) { return item.key().starts_with("rayfit_") || item.key() == "markups"; };
    if (json.is_object() && std::any_of(json.items().begin(), json.items().end(), is_ours)) return false;
    if (json.is_object() && (json.contains("objects") || json.contains("views"))) return true;
  } catch (const InputError&) {
    if (text.find("rayfit_result") != std::string::npos || text.find("rayfit_track_record") != std::string::npos)
      return false;
    if (trim(text).empty() || text.find("rayfit_case") != std::string::npos ||
        text.find("\"views\"") != std::string::npos)
      return true;
  }
  warnings.push_back(Diagnostic("it is no case, and is passed over").in(file));
  return false;
}

/// Such as "image2" for ("image", 1). The first view's number may be left out.
std::string view_cell(const TableRow& header, const TableRow& row, const std::string& key, int view) {
  const std::string numbered = key + std::to_string(view + 1);
  return row.cell_under(header, {numbered, view == 0 ? key : numbered});
}

void check_columns(const TableRow& header) {
  const std::vector<std::string> known{
      "name",         "case",       "volume", "series",      "initial",    "folder",       "fraction",
      "plan",         "structures", "match",  "margin_mm",   "couch_axes", "tolerance_mm", "tolerance_degrees",
      "segmentation", "points",     "image",  "calibration", "mask",       "intensity"};
  for (const std::string& cell : header.cells) {
    const std::string column = lower_case(cell);
    const std::string stem = column.substr(0, column.find_last_not_of("0123456789") + 1);
    const bool is_of_a_view = std::ranges::find(known, stem) >= std::ranges::find(known, "image");
    const double view = parse_number(column.substr(stem.size())).value_or(1);
    if (stem != column && std::ranges::count(known, stem) > 0 &&
        (!is_of_a_view || column[stem.size()] == '0' || view > static_cast<double>(header.cells.size()) ||
         (view == 1 && header.find({stem})))) {
      throw InputError(fmt::format(
          R"(line {}: the column "{}" would have no effect; only a view's columns are numbered, once each and from 1)",
          header.line, cell));
    }
  }
  check_titles(header, known, true);
}

Case case_in_row(const TableRow& header, const TableRow& row, const Path& file) {
  const auto cell = [&](std::string_view key) { return row.cell_under(header, {key}); };
  if (row.cells.size() > header.cells.size())
    refuse(file, "line {}: it has more cells than there are columns", row.line);
  naming(file, [&] { require_titles(header, row); });
  if (cell("case").empty() && cell("volume").empty() && cell("folder").empty())
    refuse(file, "line {}: give a case, a volume or a folder", row.line);
  if (!cell("case").empty()) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const std::string column = lower_case(header.cells[i]);
      if (!row.cells[i].empty() && !column.empty() && column != "name" && column != "case" &&
          !column.starts_with("note"))
        refuse(file, "line {}: \"{}\" has no effect beside a case; put it in the case file", row.line, header.cells[i]);
    }
    return read_case(Source::named_in(file.parent_path(), cell("case")).path());
  }
  Json object{{"volume", cell(cell("volume").empty() ? "folder" : "volume")}};
  for (const char* key : {"series", "segmentation", "points"}) {
    if (!cell(key).empty()) object[key] = cell(key);
  }
  if (!cell("initial").empty()) object["initial"] = {{"file", cell("initial")}};
  Json views = Json::array();
  for (int i = 0; i < std::ssize(header.cells); ++i) {
    Json view = Json::object();
    for (const char* key : {"image", "calibration", "mask", "intensity"}) {
      if (const std::string value = view_cell(header, row, key, i); !value.empty()) view[key] = value;
    }
    if (!view.empty()) views.push_back(view);
  }
  Json document{{"rayfit_case", kCaseVersion}, {"objects", Json::array({object})}, {"views", views}};
  for (const char* key : {"plan", "structures", "match"}) {
    if (!cell(key).empty()) document["radiotherapy"][key] = cell(key);
  }
  for (const char* key : {"margin_mm", "couch_axes", "tolerance_mm", "tolerance_degrees"}) {
    if (!cell(key).empty())
      document["radiotherapy"][key] = naming(file, [&] { return row.number(header.find({key}).value_or(0)); });
  }
  if (cell("folder").empty() && !cell("fraction").empty())
    refuse(file, "line {}: a fraction is one of a folder's", row.line);
  if (cell("folder").empty()) return decode_case(document, file);
  Case input = decode_draft(document, file);
  if (cell("volume").empty()) input.objects[0].volume = {};
  ExportFolder(Source::named_in(file.parent_path(), cell("folder")).path()).complete(input, cell("fraction"));
  validate(input);
  return input;
}

bool holds_dicom(const Path& folder) {
  try {
    return !Source(folder).files().empty();
  } catch (const InputError&) {
    return false;
  }
}

/// One for each set-up that was imaged.
std::vector<BatchCase> cases_in_export(const Path& folder, const Case& common, Warnings& warnings) {
  std::vector<BatchCase> cases;
  ExportFolder found(folder);
  const std::vector<ImageSet> sets = found.has_images() ? found.sets() : std::vector<ImageSet>();
  for (const ImageSet& set : sets) {
    const bool is_over_time = set.is_sequence && !common.radiotherapy.value_or(RadiotherapyEntry{}).is_simultaneous;
    const auto is_its_set_up = [&](const ImageSet& other) {
      return !other.is_sequence && are_of_one_fraction(*other.images.back(), *set.images[0]);
    };
    if (is_over_time && std::ranges::any_of(sets, is_its_set_up)) {
      warnings.push_back(
          Diagnostic(Code::images_over_time, fmt::format("{} is no set-up, and is passed over", set.line()))
              .in(folder));
      continue;
    }
    // A day with no set-up fails by name, so that the record shows the gap.
    cases.push_back(make_case(set.name, folder, [&] {
      if (is_over_time)
        found.refuse_choice("no set-up of this fraction, only a sequence", Code::images_over_time, {&set, 1});
      return found.case_of(common, set.images);
    }));
  }
  return cases;
}

std::vector<BatchCase> cases_in(const Path& source, Warnings& warnings) {
  const auto from_file = [](const Path& file) {
    return make_case(file.stem().string(), file, [&] { return read_case(file); });
  };
  std::error_code error;
  if (!is_directory(source, error)) {
    if (const std::string extension = extension_of(source); extension != ".csv" && extension != ".tsv")
      return {from_file(source)};
    return naming(source, [&] { return parse_case_table(read_text(source), source, warnings); });
  }
  std::vector<BatchCase> cases;
  for (const Path& file : list_files(source)) {
    if (may_be_a_case(file, warnings)) cases.push_back(from_file(file));
  }
  return cases;
}

}  // namespace

std::vector<BatchCase> parse_case_table(std::string_view text, const Path& file, Warnings& warnings) {
  Warnings of_lines;
  const std::vector<TableRow> rows = parse_table(text, &of_lines);
  for (const Diagnostic& warning : of_lines) warnings.push_back(warning.in(file));
  const auto header = std::ranges::find_if(rows, [](const TableRow& row) {
    return row.find({"case", "volume", "folder"}).has_value();
  });
  if (header == rows.end()) throw InputError(R"(the table needs a header with a column "case", "volume" or "folder")");
  check_columns(*header);
  for (auto row = rows.begin(); row != header; ++row) {
    if (row->cells.size() > 1)
      warnings.push_back(
          Diagnostic(fmt::format("line {} stands above the header, and is passed over", row->line)).in(file));
  }
  std::vector<BatchCase> cases;
  for (auto row = header + 1; row != rows.end(); ++row) {
    if (row->cells == header->cells) continue;  // tables that were pasted together
    const auto cell = [&](std::string_view key) { return row->cell_under(*header, {key}); };
    const Path folder = (Source::named_in("", cell("folder")).path() / "").parent_path();
    const std::string name = !cell("name").empty()  ? cell("name")
                             : cell("case").empty() ? folder.filename().string()
                                                    : Source::named_in("", cell("case")).path().stem().string();
    if (name.empty() || name.starts_with('.') || name.size() > 200 ||
        name.find_first_of(std::string_view("/\\\n\0", 4)) != std::string::npos) {
      throw InputError(fmt::format("line {}: the case needs a name that can be a file's, not '{}'", row->line, name));
    }
    cases.push_back(make_case(name, file, [&] { return case_in_row(*header, *row, file); }));
  }
  return cases;
}

std::vector<BatchCase> collect_cases(const std::vector<Path>& sources, const Json& settings, const Case& common,
                                     Warnings& warnings) {
  std::vector<BatchCase> cases;
  for (const Path& source : sources) {
    std::vector<BatchCase> own = cases_in(source, warnings);
    if (!own.empty() && gives_anything(common))
      refuse(
          source,
          "a CT, markers or a plan's values beside it would have no effect: they are for a planning system's export");
    if (own.empty() && Source(source).is_folder() && holds_dicom(source))
      own = cases_in_export(source, common, warnings);
    std::ranges::move(own, std::back_inserter(cases));
  }
  if (cases.empty()) refuse(sources.at(0), "found no case there");
  std::map<std::string, Path> named;
  for (BatchCase& item : cases) {
    // Shared folders often ignore case.
    if (const auto [other, is_new] = named.emplace(lower_case(item.name), item.source); !is_new) {
      refuse(item.source, "the name '{}' clashes with a case from {}, so their results would too", item.name,
             other->second.string());
    }
    if (item.input) item.input = with_settings(std::move(*item.input), settings);
  }
  std::map<Path, std::vector<BatchCase>> by_volume;
  for (BatchCase& item : cases) {
    if (item.input) item.volume = item.input->objects[0].volume.path().lexically_normal();
    by_volume[item.volume].push_back(std::move(item));
  }
  cases.clear();
  for (auto& [volume, group] : by_volume) {
    std::ranges::sort(group, [](const BatchCase& a, const BatchCase& b) { return natural_less(a.name, b.name); });
    std::ranges::move(group, std::back_inserter(cases));
  }
  return cases;
}

}  // namespace rayfit
