#include "core/io/formats/landmark_file.h"

#include <algorithm>

#include "core/io/json.h"
#include "core/io/table.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

void add_point(LandmarkSet& set, const std::string& label, const Vec3& point, bool is_ras) {
  if (label.empty()) throw InputError("a landmark has no label, and labels are what pairs them");
  if (!set.points.emplace(label, is_ras ? Vec3(-point.x(), -point.y(), point.z()) : point).second) {
    throw InputError(fmt::format("the label '{}' stands twice", label));
  }
}

void pass_over(LandmarkSet& set, const std::string& label) {
  set.warnings.push_back(fmt::format("the point '{}' was never placed, and is passed over.", label));
}

LandmarkSet parse_markups(std::string_view text) {
  const Json json = parse_json(text);
  LandmarkSet set;
  for (const JsonValue& markup : JsonValue(json)["markups"].items()) {
    if (!markup.find("controlPoints")) continue;
    // The control points of these only span a shape, and mark nothing.
    if (const std::string type = markup["type"].text(); type == "ROI" || type == "Plane") {
      set.warnings.push_back(fmt::format("its {} is passed over: only points, lines, angles and curves count.", type));
      continue;
    }
    const bool is_ras = markup.find("coordinateSystem") && markup["coordinateSystem"].one_of({"LPS", "RAS"}) == 1;
    std::optional<JsonValue> unit = markup.find("coordinateUnits");
    if (unit && unit->json().is_array() && !unit->json().empty()) unit = unit->items()[0];
    const double mm = unit && unit->one_of({"mm", "um"}) == 1 ? 0.001 : 1;
    for (const JsonValue& point : markup["controlPoints"].items()) {
      const std::optional<JsonValue> status = point.find("positionStatus");
      if (point.find("position") && (!status || status->text() == "defined")) {
        add_point(set, point["label"].text(), mm * point["position"].numbers(3), is_ras);
      } else {
        pass_over(set, point.find("label") ? point["label"].text() : "");
      }
    }
  }
  return set;
}

/// As a comment of 3D Slicer's states it, if any does.
std::optional<bool> states_ras(std::string_view text) {
  std::optional<bool> is_ras;
  for (const std::string_view line : lines_of(text)) {
    const std::size_t equals = line.find('=');
    if (!line.starts_with('#') || line.find("CoordinateSystem") == std::string_view::npos ||
        equals == std::string_view::npos)
      continue;
    const std::string_view value = trim(line.substr(equals + 1));
    is_ras = value.starts_with("RAS") || value.starts_with('0');
    if (!*is_ras && !value.starts_with("LPS") && !value.starts_with('1'))
      throw InputError(fmt::format("the coordinate system '{}' is not supported; expected LPS or RAS", value));
  }
  return is_ras;
}

LandmarkSet parse_fcsv(std::string_view text) {
  const bool is_ras = states_ras(text).value_or(true);
  TableRow header{0, {"id", "x", "y", "z", "ow", "ox", "oy", "oz", "vis", "sel", "lock", "label", "desc", "node"}};
  for (const std::string_view line : lines_of(text)) {
    const std::size_t equals = line.find('=');
    if (line.starts_with("# columns") && equals != std::string_view::npos) {
      for (TableRow& names : parse_table(line.substr(equals + 1))) header = std::move(names);
    }
  }
  const auto column = [&](std::string_view name) {
    const std::optional<std::size_t> found = header.find({name});
    if (!found) throw InputError(fmt::format("its line of columns lacks \"{}\"", name));
    return *found;
  };
  LandmarkSet set;
  for (const TableRow& row : parse_table(text)) {
    // Slicer 5 writes each point's status behind its fourteen named columns, and 2 is "placed".
    const std::string status = header.cells.size() == 14 ? row.cell(14) : "";
    if (status == "0" || status == "1" || status == "3") {
      pass_over(set, row.cell(column("label")));
    } else {
      add_point(set, row.cell(column("label")),
                {row.number(column("x")), row.number(column("y")), row.number(column("z"))}, is_ras);
    }
  }
  return set;
}

LandmarkSet parse_landmark_table(std::string_view text) {
  LandmarkSet set;
  const std::vector<TableRow> rows = parse_table(text, &set.warnings);
  const auto label_column = [](const TableRow& row) { return row.find({"label", "name", "landmark", "point", "id"}); };
  const auto header = std::ranges::find_if(rows, [&](const TableRow& row) {
    return (label_column(row) && row.cells.size() >= 3 && !parse_number(row.cell(2))) ||
           (row.find({"x", "u", "l", "r"}) && row.find({"y", "v", "p", "a"}));
  });
  if (header != rows.end() && !label_column(*header))
    throw InputError(
        fmt::format("line {}: there is no column \"label\", and each point needs a name there", header->line));
  std::vector<std::size_t> columns{0, 1, 2};
  bool is_ras = false;
  if (header != rows.end()) {
    const auto all_of = [&](std::initializer_list<std::string_view> names) {
      columns = {*label_column(*header)};
      for (const std::string_view name : names) {
        if (const auto column = header->find({name})) columns.push_back(*column);
      }
      return columns.size() == names.size() + 1;
    };
    is_ras = all_of({"r", "a", "s"});
    if (!is_ras && !all_of({"l", "p", "s"}) && !all_of({"x", "y", "z"}) && !all_of({"u", "v"}) && !all_of({"x", "y"})) {
      throw InputError(fmt::format("line {}: expected the columns label, x, y, z or label, u, v", header->line));
    }
  } else if (!rows.empty() && rows[0].cells.size() > 3) {
    columns.push_back(3);
  }
  set.in_pixels = columns.size() == 3;
  if (!set.in_pixels && (header == rows.end() || header->find({"x"})))
    is_ras = is_ras || states_ras(text).value_or(false);
  for (auto row = rows.begin(); header != rows.end() && row != header; ++row) {
    if (parse_number(row->cell(columns[1])) && parse_number(row->cell(columns[2])))
      throw InputError(fmt::format("line {}: a point stands above the header", row->line));
  }
  const std::optional<std::size_t> defined = header == rows.end() ? std::nullopt : header->find({"defined"});
  for (auto row = header == rows.end() ? rows.begin() : header + 1; row != rows.end(); ++row) {
    if (row->cells.size() > (header == rows.end() ? columns.size() : header->cells.size())) {
      throw InputError(fmt::format("line {}: it has more cells than there are columns", row->line));
    }
    if (header == rows.end() &&
        (row->cells.size() < 3 ||
         (parse_number(row->cell(0)) && row->cell(0).find_first_of(".,") != std::string::npos && set.in_pixels)))
      throw InputError(
          fmt::format("line {}: each point needs a label first, as in label, x, y, z or label, u, v", row->line));
    if (defined && row->cell(*defined) == "0") {
      pass_over(set, row->cell(columns[0]));
      continue;
    }
    add_point(set, row->cell(columns[0]),
              {row->number(columns[1]), row->number(columns[2]), set.in_pixels ? 0 : row->number(columns[3])}, is_ras);
  }
  return set;
}

}  // namespace

LandmarkSet parse_landmarks(std::string_view text) {
  const bool is_fcsv =
      text.find("Markups fiducial file") != std::string_view::npos || text.find("# columns") != std::string_view::npos;
  LandmarkSet set = trim(text).starts_with('{') ? parse_markups(text)
                    : is_fcsv                   ? parse_fcsv(text)
                                                : parse_landmark_table(text);
  if (set.points.empty())
    throw InputError(set.warnings.empty() ? "it holds no landmarks"
                                          : "it holds no landmarks: " + set.warnings[0].cause);
  return set;
}

LandmarkSet read_landmarks(const Path& file) {
  LandmarkSet set = naming(file, [&] { return parse_landmarks(read_text(file)); });
  for (Diagnostic& warning : set.warnings) warning.file = file.filename();
  return set;
}

}  // namespace rayfit
