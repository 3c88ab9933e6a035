#include "core/workflow/curves/curves.h"

#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "core/io/table.h"
#include "core/io/text.h"

namespace rayfit {
namespace {

constexpr std::string_view kVerdictEnding = "_verdict";
constexpr const char* kVersionColumn = "rayfit_curves";

std::string with_underscores(std::string text) {
  std::ranges::replace(text, ' ', '_');
  return text;
}

std::string number_cell(double value, int decimals) {
  return std::isfinite(value) ? fmt::format(",{:.{}f}", rounded(value, decimals), decimals) : ",";
}

/// A subject's columns follow its verdict, and begin with its name.
Quantity quantity_in(const std::string& column, const CurveSet& subject) {
  const std::size_t last = column.rfind('_');
  const std::size_t first =
      column.starts_with(subject.name + '_') && last > subject.name.size() ? subject.name.size() + 1 : 0;
  Quantity quantity{column.substr(first, last - first), last == std::string::npos ? "" : column.substr(last + 1)};
  std::ranges::replace(quantity.name, '_', ' ');
  return quantity;
}

Curves curves_in(const std::vector<TableRow>& rows) {
  const std::optional<std::size_t> version = rows.empty() ? std::nullopt : rows[0].find({kVersionColumn});
  const std::optional<std::size_t> frame = rows.empty() ? std::nullopt : rows[0].find({"frame"});
  if (!version || !frame) throw InputError("this is no table of curves; a track writes one as curves.csv");
  const std::span<const TableRow> body = std::span(rows).subspan(1);
  const auto numbers_under = [&](std::size_t column) {
    std::vector<double> values;
    for (const TableRow& row : body) values.push_back(row.cell(column).empty() ? NAN : row.number(column));
    return values;
  };
  const std::optional<std::size_t> time = rows[0].find({"time_s"});
  Curves curves{.seconds = numbers_under(time.value_or(std::string::npos))};
  for (const TableRow& row : body) {
    if (row.cell(*version).empty()) throw InputError(fmt::format("line {} is cut short", row.line));
    if (row.number(*version) > 1)
      throw Refusal({Code::later_version, "a later release of rayfit wrote it, and this one cannot read it"});
    curves.frames.push_back(static_cast<int>(std::clamp(row.number(*frame), 0.0, 1e9)));
  }
  for (std::size_t column = 0; column < rows[0].cells.size(); ++column) {
    const std::string& name = rows[0].cells[column];
    if (name.ends_with(kVerdictEnding)) {
      CurveSet& subject = curves.subjects.emplace_back(CurveSet{name.substr(0, name.size() - kVerdictEnding.size())});
      for (const TableRow& row : body)
        subject.verdicts.push_back(from_name<Verdict>(lower_case(row.cell(column))).value_or(Verdict::doubtful));
    } else if (!curves.subjects.empty() && (name.ends_with("_mm") || name.ends_with("_degrees"))) {
      CurveSet& subject = curves.subjects.back();
      subject.quantities.emplace_back(quantity_in(name, subject)).values = numbers_under(column);
    }
  }
  return curves;
}

}  // namespace

std::string CurveSet::key_of(const Quantity& one) const {
  return with_underscores(fmt::format("{} {} {}", name, one.name, one.unit));
}

std::string CurveSet::label_of(const Quantity& one) const {
  return fmt::format("{} {} ({})", name, one.name, one.unit);
}

std::vector<std::span<const Quantity>> CurveSet::groups() const {
  std::vector<std::span<const Quantity>> all;
  for (auto first = quantities.begin(); first != quantities.end();) {
    const auto end =
        std::find_if(first, quantities.end(), [&](const Quantity& one) { return one.group != first->group; });
    all.emplace_back(std::exchange(first, end), end);
  }
  return all;
}

Curves::Found Curves::find(const std::string& name) const {
  const std::string wanted = '_' + folded_case(with_underscores(name)) + '_';
  std::vector<std::string> keys;
  // Those whose own name it is, those that have its words in a row, and those that have them anywhere.
  std::array<std::vector<Found>, 3> matches;
  for (const CurveSet& subject : subjects) {
    for (const Quantity& one : subject.quantities) {
      const std::string key = '_' + folded_case(keys.emplace_back(subject.key_of(one))) + '_';
      if (keys.back() == name) return {subject, one};
      const bool is_its_name = wanted == '_' + folded_case(with_underscores(one.name)) + '_';
      const auto has = [&](std::string_view word) {
        return word.empty() || key.find(fmt::format("_{}_", word)) != std::string::npos;
      };
      if (std::ranges::all_of(split(wanted, '_'), has))
        matches[is_its_name ? 0 : key.find(wanted) != std::string::npos ? 1 : 2].push_back({subject, one});
    }
  }
  const std::vector<Found>& best = matches[!matches[0].empty() ? 0 : !matches[1].empty() ? 1 : 2];
  if (best.size() == 1) return best[0];
  if (best.empty()) throw InputError(fmt::format("there is no curve '{}'; {}", name, suggestion_for(name, keys)));
  keys.clear();
  for (const Found& one : best) keys.push_back(one.subject.key_of(one.quantity));
  throw InputError(fmt::format("the curve '{}' may be any of {}", name, fmt::join(keys, ", ")));
}

bool Curves::has_times() const {
  return std::ranges::any_of(seconds, [](double value) { return std::isfinite(value); });
}

std::vector<Column> columns_of(const Curves& curves, std::size_t frames) {
  std::vector<Column> columns;
  for (const CurveSet& subject : curves.subjects) {
    for (const Quantity& one : subject.quantities) {
      Column& column =
          columns.emplace_back(Column{subject.key_of(one), subject.name, one.name, one.unit,
                                      std::vector<double>(frames, NAN), std::vector(frames, name_of(Verdict::failed))});
      for (std::size_t row = 0; row < curves.frames.size(); ++row) {
        column.values[curves.frames[row]] = one.values[row];
        column.verdicts[curves.frames[row]] = name_of(subject.verdicts[row]);
      }
    }
  }
  return columns;
}

std::string format_curves(const Curves& curves) {
  std::string text = "frame,time_s";
  for (const CurveSet& subject : curves.subjects) {
    text += ',' + csv_text(with_underscores(subject.name).append(kVerdictEnding));
    for (const Quantity& one : subject.quantities) text += ',' + csv_text(subject.key_of(one));
  }
  text += fmt::format(",{}\n", kVersionColumn);
  for (std::size_t row = 0; row < curves.frames.size(); ++row) {
    text += std::to_string(curves.frames[row]) + number_cell(curves.seconds[row], 6);
    for (const CurveSet& subject : curves.subjects) {
      text += ',' + name_of(subject.verdicts[row]);
      for (const Quantity& one : subject.quantities) text += number_cell(one.values[row], 4);
    }
    text += ",1\n";
  }
  return text;
}

Curves read_curves(const Path& file) {
  return naming(file, [&] { return curves_in(parse_table(read_text(file))); });
}

}  // namespace rayfit
