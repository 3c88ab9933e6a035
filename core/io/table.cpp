#include "core/io/table.h"

#include <algorithm>
#include <cmath>

#include "core/io/text.h"

namespace rayfit {
namespace {

/// The separator that most lines hold. Decimal commas can be on every line too, so a comma loses a tie.
char separator_of(std::string_view text) {
  const std::vector<std::string_view> lines = lines_of(text);
  char best = ',';
  std::ptrdiff_t most = 0;
  for (const char separator : {'\t', ';', '|', ','}) {
    const auto count = std::ranges::count_if(lines, [&](std::string_view line) {
      bool quoted = false;
      return !is_comment(line) && std::ranges::any_of(line, [&](char c) {
        quoted = quoted != (c == '"');
        return c == separator && !quoted;
      });
    });
    if (count > most) best = separator;
    most = std::max(most, count);
  }
  return best;
}

/// Whether a text needs an apostrophe before it, or else a spreadsheet would work it out, or a reader trim it.
bool needs_guard(std::string_view text) {
  return trim(text) != text || (!text.empty() && std::string_view("=+-@'").find(text[0]) != std::string_view::npos);
}

/// Takes one row off the text.
std::vector<std::string> take_row(std::string_view& text, char separator, int line) {
  std::vector<std::string> cells(1);
  std::vector<std::size_t> quoted_ends(1);  // each cell's length at its closing quote
  bool quoted = false;
  while (!text.empty()) {
    const char c = text[0];
    text.remove_prefix(1);
    if (c == '"' && quoted && text.starts_with('"')) {
      cells.back() += c;
      text.remove_prefix(1);
    } else if (c == '"' && (quoted || trim(cells.back()).empty())) {
      quoted = !quoted;
      quoted_ends.back() = cells.back().size();
    } else if (c == '\n' && !quoted) {
      break;
    } else if (c == separator && !quoted) {
      cells.emplace_back();
      quoted_ends.push_back(0);
    } else {
      cells.back() += c;
    }
  }
  if (quoted) throw InputError(fmt::format("line {}: a quote is never closed", line));
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string_view in_quotes = std::string_view(cells[i]).substr(0, quoted_ends[i]);
    cells[i] = std::string(in_quotes.starts_with('\'') && needs_guard(in_quotes.substr(1)) ? in_quotes.substr(1)
                                                                                           : trim(cells[i]));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

}  // namespace

double TableRow::number(std::size_t column) const {
  const std::optional<double> value = parse_number(cell(column));
  if (!value || !std::isfinite(*value)) {
    throw InputError(fmt::format("line {}: expected a number in column {}, not '{}'", line, column + 1, cell(column)));
  }
  return *value;
}

std::optional<std::size_t> TableRow::find(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(cells, name, lower_case);
    if (found != cells.end()) return found - cells.begin();
  }
  return std::nullopt;
}

bool is_comment(std::string_view text) {
  const std::string_view first = text.substr(0, text.find_first_not_of("#/0ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
  const std::string_view next = text.substr(first.size(), 1);
  return text.starts_with('#') && first != "#N/A" && first != "#NV" &&
         (first.size() < 4 || (next != "!" && next != "?"));
}

std::vector<TableRow> parse_table(std::string_view text, Warnings* warnings) {
  const char separator = separator_of(text);
  std::vector<TableRow> rows;
  for (int line = 1; !text.empty();) {
    const std::string_view before = text;
    if (is_comment(text) || text.starts_with("sep=")) {
      const std::string_view comment = text.substr(0, text.find('\n'));
      if (warnings != nullptr && comment.starts_with('#') && !comment.starts_with("# ") &&
          comment.find(separator) != std::string_view::npos) {
        warnings->push_back(
            fmt::format("line {} ({}) is passed over as a comment; put its first cell in quotes if it is a row.", line,
                        comment.substr(0, std::min<std::size_t>(40, comment.find(separator)))));
      }
      text.remove_prefix(std::min(text.size(), comment.size() + 1));
    } else if (std::vector<std::string> cells = take_row(text, separator, line); !cells.empty()) {
      rows.push_back({line, std::move(cells)});
    }
    line += static_cast<int>(std::ranges::count(before.substr(0, before.size() - text.size()), '\n'));
  }
  return rows;
}

void check_titles(const TableRow& header, const std::vector<std::string>& known, bool may_be_numbered) {
  for (const std::string& cell : header.cells) {
    const std::string title = lower_case(cell);
    if (title.empty()) continue;
    const std::string stem = may_be_numbered ? title.substr(0, title.find_last_not_of("0123456789") + 1) : title;
    if (std::ranges::count(known, stem) == 0 && !stem.starts_with("note")) {
      throw InputError(
          fmt::format(R"(line {}: unknown column "{}"; {} Columns that start with "note" are passed over.)",
                      header.line, cell, suggestion_for(stem, known)));
    }
    if (std::ranges::count(header.cells, title, lower_case) > 1)
      throw InputError(fmt::format(R"(the column "{}" stands twice)", cell));
  }
}

void require_titles(const TableRow& header, const TableRow& row) {
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    if (!row.cells[i].empty() && header.cell(i).empty() && (i > 0 || !parse_number(row.cells[i])))
      throw InputError(fmt::format("line {}: '{}' stands in a column with no title", row.line, row.cells[i]));
  }
}

std::string csv_text(std::string_view text) {
  if (!needs_guard(text) && text.find_first_of(",;|\"\n\r\t#") == std::string_view::npos) return std::string(text);
  std::string cell = needs_guard(text) ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace rayfit
