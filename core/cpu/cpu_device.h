#pragma once

#include <memory>

#include "core/backend/device.h"

namespace rayfit {

std::unique_ptr<Device> make_cpu_device();

}  // namespace rayfit
