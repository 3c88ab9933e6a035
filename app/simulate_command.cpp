#include "app/commands.h"
#include "app/terminal.h"
#include "core/io/limits.h"
#include "core/workflow/studies/simulated_case.h"

namespace rayfit::app {
namespace {

class SimulateCommand final : public Command {
 public:
  void declare(Options& options) override {
    options.required("-o,--output", folder_, "The folder for the X-rays and case.json");
    options.add("--volume", recipe_.volumes, "A volume to take X-rays of; repeat for more");
    options.add("--phantom", recipe_.phantom, "In place of a volume: made-up anatomy", phantom_names());
    options.add("--scanner", scanner_, "What takes the X-rays; a scout's source, and EOS's, travel along z",
                names_of<SimulatedScanner>());
    options.add("--angles", recipe_.angles_degrees,
                "The primary angle for each view (default -20,60; for a scout 0,90)");
    options.add("--size", recipe_.pixels, "Pixels across an image", 32, 8192);
    options.add("--field-mm", recipe_.field_mm, "The field's width at the isocentre; 0 fits it to the bones", 0, 1000);
    options.add("--start-mm", recipe_.start_mm, "How far the case's initial pose is from the truth; 0 gives it none", 0,
                1000);
    options.add("--kvp", recipe_.exposure.kvp,
                "A tube's voltage; without it, the beam has two energies and shows bone more strongly", kLeastKvp,
                kMostKvp);
    options.add("--filter-mm", filter_mm_, "That tube's filter, as aluminium (default 6)", 0, 50);
    options.add("--collimation", collimation_, "The share of each image that is covered from each side", 0, 0.45);
    options.add("--photons", recipe_.exposure.photons, "For each pixel in air; 0 for no noise", 0, 1e12);
    options.add("--scatter", recipe_.exposure.scatter, "Over the primary beam, behind 150 mm of water", 0, 20);
    options.add("--blur", recipe_.exposure.blur_pixels, "The detector's blur in pixels (a Gaussian's sigma)", 0, 20);
    options.add("--instruments", recipe_.exposure.instruments, "Wires and rods in each image", 0, 50);
    options.add("--screws", screws_, "Paths in the first volume along which to put screws, as in a plan");
    options.add("--screw-diameter-mm", recipe_.screw_diameter_mm, "Of those", 0.5, 20);
    options.add("--frames", recipe_.motion.frames, "Above 1, a sequence for `rayfit track`", 1, limits::kFrames);
    options.add("--step-mm", recipe_.motion.step_mm, "The most that a bone moves from frame to frame", 0.01, 100);
    options.add("--step-degrees", recipe_.motion.step_degrees, "The most that it rotates", 0, 20);
    options.add("--frames-away", recipe_.motion.frames_away, "For how many frames the last bone leaves the field", 0,
                limits::kFrames);
    options.add("--seed", recipe_.seed, "For the poses, the noise and a phantom's shape", 0, 1'000'000'000);
    options.device(device_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    StartingDevice device(device_);
    recipe_.scanner = from_name<SimulatedScanner>(scanner_).value();
    if (!screws_.empty()) recipe_.screws = Source(screws_);
    if (filter_mm_ && !recipe_.exposure.kvp) throw InputError("--filter-mm needs --kvp");
    recipe_.exposure.filter_mm = filter_mm_.value_or(recipe_.exposure.filter_mm);
    recipe_.exposure.collimation.fill(collimation_);
    StatusLine status;
    Warnings warnings;
    const bool is_whole = write_simulated_case(device.get(), recipe_, folder_, warnings, [&](int frames_done) {
      status.show_count(frames_done, recipe_.motion.frames, 0, "frames");
      return !stop.stop_requested();
    });
    status.clear();
    warn(warnings);
    if (is_whole) show(fmt::format("Wrote {}.", (folder_ / "case.json").string()));
    return is_whole ? kDone : kInterrupted;
  }

 private:
  Path folder_;
  Path screws_;
  double collimation_ = 0;
  std::optional<double> filter_mm_;

  SimulationRecipe recipe_;
  std::string scanner_ = "c-arm";
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_simulate_command() { return std::make_unique<SimulateCommand>(); }

}  // namespace rayfit::app
