#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/base/diagnostic_codes.h"

namespace rayfit {

/// An error or a warning. It says what is wrong, and names no flag, key or control: each front has its own remedy for
/// the code, and fills that with the arguments.
struct Diagnostic {
  Diagnostic() = default;
  Diagnostic(std::string what) : cause(std::move(what)) {}
  Diagnostic(const char* what) : cause(what) {}
  Diagnostic(Code kind, std::string what, std::vector<std::string> values = {})
      : code(kind), cause(std::move(what)), arguments(std::move(values)) {}

  Code code = Code::bad_input;
  std::filesystem::path file;  ///< may be empty
  std::string place;           ///< within the file or the case, such as "views[1].projection"; may be empty
  std::string cause;
  std::vector<std::string> arguments;

  /// The same about this file.
  [[nodiscard]] Diagnostic in(std::filesystem::path path) const;
  /// The same at this place, which holds any place that it had.
  [[nodiscard]] Diagnostic at(std::string outer) const;
  /// The same with these words before its cause.
  [[nodiscard]] Diagnostic led_by(const std::string& words) const;

  [[nodiscard]] bool empty() const { return cause.empty(); }
  /// The file, the place and the cause.
  [[nodiscard]] std::string text() const;

  /// A stored warning has only its text.
  friend bool operator==(const Diagnostic& a, const Diagnostic& b) { return a.text() == b.text(); }
};

/// Things that the user should know, but that stop nothing.
using Warnings = std::vector<Diagnostic>;

std::vector<std::string> texts_of(const Warnings& warnings);

}  // namespace rayfit
