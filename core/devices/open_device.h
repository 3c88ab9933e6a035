#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/backend/device.h"

namespace rayfit {
class TensorDevice;

struct OpenedDevice {
  std::unique_ptr<Device> device;
  std::string why_not_gpu;  ///< if "auto" fell back on the CPU
};

/// Starts and self-tests "auto", "cpu", "cuda" or "cuda:N". Throws InputError if a GPU is demanded and none is usable.
OpenedDevice open_device(const std::string& name);
/// On "cpu", "cuda" or "cuda:N", as a `Device` names itself.
std::unique_ptr<TensorDevice> open_tensor_device(const std::string& name);

/// What "auto" does. Of the GPUs that pass their self-test it takes the first with ample free memory, or else the one
/// with most. If that has no room for a usual CT it takes the CPU, rather than coarsen the volume.
OpenedDevice first_usable_device(const std::function<int()>& count_gpus,
                                 const std::function<std::unique_ptr<Device>(int)>& start_gpu);

/// Draws and scores a cube whose projection is known. Throws if the device gets it wrong, as with a broken driver.
void self_test(Device& device);

}  // namespace rayfit
