#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/files.h"

namespace rayfit {

struct TableRow {
  int line = 0;  ///< in the file, from 1
  std::vector<std::string> cells;

  /// Empty if the row ends before it.
  [[nodiscard]] std::string cell(std::size_t column) const { return column < cells.size() ? cells[column] : ""; }
  /// Throws InputError, naming the line, unless the cell is a finite number.
  [[nodiscard]] double number(std::size_t column) const;
  /// The first column under one of these names, whatever its case.
  [[nodiscard]] std::optional<std::size_t> find(std::initializer_list<std::string_view> names) const;
  /// In the column that `header` finds for these names; empty if there is none.
  [[nodiscard]] std::string cell_under(const TableRow& header, std::initializer_list<std::string_view> names) const {
    return cell(header.find(names).value_or(cells.size()));
  }
};

/// Whether a text begins with '#', other than as a spreadsheet's error such as #N/A or #REF!, which begins a row.
bool is_comment(std::string_view text);

/// Rows of cells between commas, semicolons, tabs or bars, whichever the text uses, with quotes undone and cells
/// trimmed. Blank rows and comments are left out; `warnings` hears of those that look like a row.
std::vector<TableRow> parse_table(std::string_view text, Warnings* warnings = nullptr);

/// For a table that names files. Throws InputError for a title that stands twice or is not `known`, whatever its case.
/// One that starts with "note" is the user's own. If `may_be_numbered`, a number may follow a known title.
void check_titles(const TableRow& header, const std::vector<std::string>& known, bool may_be_numbered = false);
/// Throws InputError for a cell under no title, but for a data frame's index in the first column.
void require_titles(const TableRow& header, const TableRow& row);

/// A text as a CSV cell that stays text: quoted if need be, and never a spreadsheet's formula. `parse_table`
/// gives it back as it was.
std::string csv_text(std::string_view text);

}  // namespace rayfit
