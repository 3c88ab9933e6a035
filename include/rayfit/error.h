#pragma once

#include <stdexcept>

namespace rayfit {

/// A fault that the user can mend: a bad file, option or request. The message names the file and the cause.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace rayfit
