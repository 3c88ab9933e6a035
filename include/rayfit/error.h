#pragma once

#include <stdexcept>
#include <string>

namespace rayfit {

/// A fault that the user can put right: a bad file, option or request. The message names the file and the cause.
class InputError : public std::runtime_error {
 public:
  /// `code` must outlive the error, as a string literal does.
  explicit InputError(const std::string& message, const char* code = "bad-input")
      : std::runtime_error(message), code_(code) {}

  /// What kind of fault it is, such as "missing-file". Unlike the message, a code never changes.
  [[nodiscard]] std::string code() const { return code_; }

 private:
  const char* code_;
};

}  // namespace rayfit
