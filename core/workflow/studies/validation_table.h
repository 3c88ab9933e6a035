#pragma once

#include "core/workflow/studies/capture_range.h"

// What `rayfit validate` publishes. Nothing in it names a patient, a date, a file or a UID.
namespace rayfit {

/// One registration of a CT to its scouts, or why there was none.
struct ValidationRow {
  int ct = 0;  ///< a running number
  std::string scanner;
  double voxel_mm = 0;  ///< the longest side
  std::string views;    ///< such as "frontal+lateral"
  Trial trial;
  std::string error;  ///< a diagnostic's code, in place of a trial
};

std::string format_validation_table(std::span<const ValidationRow> rows);
/// Throws InputError if it is no such table, or one of a later version.
std::vector<ValidationRow> parse_validation_table(std::string_view text);

/// `pending` counts the CTs that have no rows yet.
std::string format_validation_page(std::span<const ValidationRow> rows, int pending, double right_mm);

}  // namespace rayfit
