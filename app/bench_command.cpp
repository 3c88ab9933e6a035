#include <fmt/format.h>

#include "app/commands.h"
#include "app/terminal.h"
#include "bench/measurements.h"
#include "core/io/json.h"
#include "core/io/output.h"
#include "core/io/volume_file.h"
#include "core/simulation/phantom.h"

namespace rayfit::app {
namespace {

class BenchCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.flag("--json", as_json_, "Print JSON");
    options.add("--timeline", timeline_, "An SVG file for what the GPU's two streams do in one step");
    options.add("--scale", scale_, "Multiplies the number of voxels in the whole registration", 0.001, 20);
    options.flag("--registration-only", registration_only_, "Measure only the whole registration");
    options.add("--volume", volume_, "A CT on which to measure the skipping of empty space, in place of a phantom");
    options.device(device_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    StartingDevice starting(device_);
    const VolumeFile file = volume_.empty() ? VolumeFile{make_phantom({.voxel_mm = 1.3})} : read_volume(volume_);
    warn(file.warnings);
    const Volume& ct = file.volume;
    Device& device = starting.get();
    if (!timeline_.empty()) {
      if (device.name() == "cpu") throw InputError("--timeline needs a GPU");
      Outputs outputs("bench", volume_.empty() ? std::vector<Path>() : Source(volume_).files());
      outputs.claim(timeline_);
      outputs.write(timeline_, bench::draw_timeline(device));
      warn(outputs.commit(device.description()));
    }
    Json json{{"rayfit_bench", 1}, {"device", device.name()}, {"hardware", device.description()}};
    const auto report = [&](const bench::Figure& figure) {
      json[figure.key] = figure.value;
      if (!as_json_) fmt::print("{:<44}{:>12.5g}\n", figure.key, figure.value);
    };
    bench::measure_registration(device, scale_, report);
    if (!registration_only_) {
      bench::measure_kernels(device, stop, report);
      bench::measure_skipping(device, ct, report);
    }
    if (as_json_) fmt::print("{}", format_json(json));
    return stop.stop_requested() ? kInterrupted : kDone;
  }

 private:
  bool as_json_ = false;
  Path timeline_;
  Path volume_;
  double scale_ = 1;
  bool registration_only_ = false;
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_bench_command() { return std::make_unique<BenchCommand>(); }

}  // namespace rayfit::app
