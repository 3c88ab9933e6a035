#include "app/case_options.h"
#include "app/commands.h"
#include "app/terminal.h"
#include "core/case/joints.h"
#include "core/results/result_json.h"
#include "core/workflow/track/case_track.h"

namespace rayfit::app {
namespace {

void print_case(const LoadedCase& loaded) {
  for (std::size_t i = 0; i < loaded.objects.size(); ++i) {
    const Object& object = loaded.scene.objects[i];
    const Volume& volume = *object.volume;
    const Vec3 spacing = volume.spacing();
    fmt::print("Object {}: {} voxels of {:.4g} x {:.4g} x {:.4g} mm, units {}\n  initial pose: {}\n",
               printable(object.name), fmt::join(volume.size, " x "), spacing.x(), spacing.y(), spacing.z(),
               name_of(volume.units), object.initial_pose ? "from " + loaded.objects[i].initial_origin : "none");
  }
  for (std::size_t i = 0; i < loaded.calibrations.size(); ++i) {
    const View& view = loaded.scene.views[i];
    const Vec3 source = view.camera.source();
    fmt::print("View {}: {} x {} pixels, source at ({:.1f}, {:.1f}, {:.1f})\n", printable(view.name),
               view.camera.width(), view.camera.height(), source.x(), source.y(), source.z());
    if (view.image) {
      fmt::print("  intensity: {}{}, log {}\n", name_of(view.intensity.polarity),
                 view.polarity_is_guess ? " (a guess, which the fit will check)" : "", view.intensity.log);
    }
    for (const std::string& origin : loaded.calibrations[i].origins) fmt::print("  camera: {}\n", printable(origin));
  }
  if (const std::optional<TreatmentSetUp>& plan = loaded.plan) {
    fmt::print("Set-up: {}, isocentre at ({:.2f}, {:.2f}, {:.2f}) in the CT, couch at {} degrees\n",
               name_of(plan->position), plan->isocentre.x(), plan->isocentre.y(), plan->isocentre.z(),
               plan->couch_degrees);
  }
  for (const Structure& structure : loaded.structures)
    show(fmt::format("Structure {}: {:.1f} cm³{}", structure.name, structure.cubic_cm,
                     structure.is_matched ? ", matched on" : ""));
}

/// Refuses what `register` or `track` would, once the files are read.
void check_runnable(const Case& input, const LoadedCase& loaded) {
  if (input.is_sequence()) {
    Findings none;
    check_picked_frames(input, none);
    schedule_of(input, loaded, CaseFrames(input, loaded).frames(), {});
    return;
  }
  for (const Object& object : loaded.scene.objects) naming(input.file, [&] { require_start(object, input.settings); });
}

class InfoCommand final : public Command {
 public:
  void declare(Options& options) override {
    source_.declare(options);
    options.flag("--json", as_json_, "Print JSON");
    options.device(device_);
  }

  ExitStatus run(const std::stop_token& /*stop*/) override {
    check_device(device_);
    const Case input = source_.read();
    LoadedCase loaded = load_case(input, input.is_sequence() ? std::optional(0) : std::nullopt);
    if (const auto changed = input.recorded ? changed_inputs(input, InputHashes().of(input)) : std::nullopt)
      loaded.warn(*changed);
    check_runnable(input, loaded);
    tell(loaded);
    if (as_json_) {
      fmt::print("{}", format_json(info_json(loaded)));
    } else {
      print_case(loaded);
    }
    return kDone;
  }

 private:
  CaseOptions source_;
  bool as_json_ = false;
  std::string device_;
};

}  // namespace

std::unique_ptr<Command> make_info_command() { return std::make_unique<InfoCommand>(); }

}  // namespace rayfit::app
