#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/case/case.h"
#include "core/io/json.h"

namespace rayfit {

/// One case of a batch, or the reason why it could not be read.
struct BatchCase {
  std::string name;
  Path source;
  std::optional<Case> input;
  Diagnostic error;
  Path volume;  ///< the first object's
};

/// The cases in case files, folders of them, CSV tables and planning systems' exports, with `settings` laid over each.
/// `common` is for the exports. Those that share a volume come together. Throws InputError if two have one name, or
/// there are none.
std::vector<BatchCase> collect_cases(const std::vector<Path>& sources, const Json& settings, const Case& common,
                                     Warnings& warnings);

/// A table's rows as cases; docs/batch.md lists the columns. Paths start at the folder of `file`.
std::vector<BatchCase> parse_case_table(std::string_view text, const Path& file, Warnings& warnings);

}  // namespace rayfit
