#pragma once

#include "include/rayfit/error.h"

namespace rayfit {

/// The work does not fit in the device's memory.
class OutOfDeviceMemory : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace rayfit
