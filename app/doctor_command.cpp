#include <fmt/format.h>

#include "app/commands.h"
#include "core/base/error.h"
#include "core/base/version.h"
#include "core/devices/cross_check.h"
#include "core/devices/open_device.h"
#include "cuda/cuda_device.h"

namespace rayfit::app {
namespace {

class DoctorCommand final : public Command {
 public:
  void declare(Options& options) override { options.device(device_); }

  ExitStatus run(const std::stop_token& /*stop*/) override {
    fmt::print("rayfit {}, {}\n", kVersion, kBuild);
    const std::unique_ptr<Device> cpu = open_device("cpu").device;
    fmt::print("cpu: {}; passes its self-test\n", cpu->description());
    if (device_ == "cpu") return kDone;
    if (device_ != "auto") return agrees(device_, *cpu) ? kDone : kFault;
    int count = 0;
    try {
      count = count_cuda_devices();
    } catch (const InputError& error) {
      fmt::print("No GPU can be used: {}\n", error.what());
    }
    ExitStatus status = kDone;
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      try {
        if (!agrees(fmt::format("cuda:{}", ordinal), *cpu)) status = kFault;
      } catch (const InputError& error) {
        fmt::print("{}\n", error.what());
      }
    }
    return status;
  }

 private:
  static bool agrees(const std::string& name, Device& cpu) {
    const std::unique_ptr<Device> gpu = open_device(name).device;
    const DeviceDifference difference = cross_check(*gpu, cpu);
    fmt::print("{}: {}; {} the CPU (DRRs differ by {:.3f}%, scores by {:.4f})\n", name, gpu->description(),
               difference.is_small() ? "agrees with" : "DISAGREES with", 100 * difference.drr, difference.score);
    return difference.is_small();
  }

  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace rayfit::app
