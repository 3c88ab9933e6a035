#pragma once

#include <memory>

#include "core/base/diagnostic.h"
#include "include/rayfit/error.h"

namespace rayfit {

/// An InputError that has more than a cause: a code, a file or a place.
class Refusal : public InputError {
 public:
  explicit Refusal(Diagnostic diagnostic);
  [[nodiscard]] const Diagnostic& diagnostic() const { return *diagnostic_; }

 private:
  std::shared_ptr<const Diagnostic> diagnostic_;  ///< shared, so that copying the exception cannot throw
};

/// The work does not fit in the device's memory.
class OutOfDeviceMemory : public Refusal {
 public:
  explicit OutOfDeviceMemory(std::string cause) : Refusal({Code::out_of_device_memory, std::move(cause)}) {}
};

/// Of any other exception than a Refusal, its text is the cause.
Diagnostic diagnostic_of(const std::exception& error);

}  // namespace rayfit
