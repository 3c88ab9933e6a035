#include "app/case_options.h"
#include "app/commands.h"
#include "app/terminal.h"
#include "core/io/output.h"
#include "core/io/results/exports.h"
#include "core/io/results/result_reader.h"
#include "core/io/sample.h"
#include "core/registration/engine.h"

namespace rayfit::app {
namespace {

void print_summary(const Result& result) {
  const bool is_in_given_world = result.outcome.is_in_given_world();
  for (std::size_t i = 0; i < result.outcome.objects.size(); ++i) {
    const ObjectOutcome& object = result.outcome.objects[i];
    fmt::print("{}", describe(object, result.loaded.plan.has_value(), is_in_given_world));
    if (const std::optional<Correction> correction = result.correction(i))
      fmt::print("{}\n", fmt::join(correction->lines(), "\n  "));
    if (const std::optional<Rigid>& truth = result.loaded.objects[i].truth; truth && is_in_given_world) {
      const Shape shape = survey_volume(*result.loaded.scene.objects[i].volume, false).shape;
      fmt::print("  error against the case's true pose: {:.3f} mm (mTRE), {:.3f} degrees\n",
                 mean_distance(*truth, object.world_from_volume, shape.points),
                 degrees_between(*truth, object.world_from_volume));
    }
  }
  fmt::print("Loaded in {:.2f} s and registered in {:.3f} s on {}.\n", result.load_seconds, result.outcome.seconds,
             result.hardware);
}

/// A result that stands for a case repeats its run only on the same files.
void warn_of_changed_inputs(const Path& file, const Hashes& hashes) {
  if (!bears_mark(file, "rayfit_result")) return;
  const Case own = read_case(file);
  if (!std::ranges::all_of(sources_of(own), [&](const Source& source) { return hashes.contains(source.path()); }))
    return;
  const Json result = read_json(file);
  if (const std::string changed = naming(file, [&] { return changed_input(JsonValue(result), own, hashes); });
      !changed.empty())
    warn({fmt::format("Since {} was made, {} has changed, so this is no repeat of its run.", file.string(), changed)});
}

class RegisterCommand final : public Command {
 public:
  explicit RegisterCommand(bool is_demo) : is_demo_(is_demo) {}

  void declare(Options& options) override {
    if (!is_demo_) source_.declare(options);
    options.add("-o,--output", exports_.result, "The result file (JSON)");
    options.add("--overlay", exports_.overlay_folder, "A folder for each X-ray with the DRR's edges, before and after");
    options.add("--report", exports_.report, "One printable HTML page");
    options.add("--export", exports_.poses,
                "The poses as .tfm, .tra, .jts, .csv, .dcm (a DICOM Spatial Registration) or .mrb (a 3D Slicer scene); "
                "repeat for more");
    options.add("--bend-field", exports_.bend_field, "The bend as a displacement field (.mha) for ITK and 3D Slicer");
    options.add("--bent-volume", exports_.bent_ct,
                "The CT in its bent shape (.nii.gz), still to be placed by the pose");
    options.flag("--identify", exports_.identifies, "Put the patient's name and ID into the report");
    options.add("--metric-images", exports_.metric_folder,
                "A folder for the X-ray and the DRR that the metric compared last");
    options.device(device_);
    options.settings(settings_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    const Stopwatch clock;
    StartingDevice starting(device_);
    const Case input = with_settings(is_demo_ ? read_case(sample_case()) : source_.read(), settings_);
    naming(input.file, [&] { check_outputs(exports_.files(input), input_files(input)); });
    const LoadedCase loaded = load_case(input);
    exports_.check(loaded);
    Hashes hashes = InputHashes().of(input);
    Device& device = starting.get();
    const double load_seconds = clock.seconds();
    tell(loaded);
    source_.warn_if_truth_is_of_another_frame(input);
    warn_of_changed_inputs(input.file, hashes);

    StatusLine status;
    const auto show = [&](const Step& step) {
      status.show(fmt::format("{}: {}, level {}, score {:.3f}, {:.2f} s", loaded.scene.objects[step.object].name,
                              step.stage, step.level + 1, step.score, step.seconds));
    };
    Engine& engine = starting.engine();
    const Outcome outcome = naming(input.file, [&] { return engine.run(loaded.scene, input.settings, {stop, show}); });
    status.clear();
    warn(outcome.notes);

    const Result result{input, loaded, outcome, device.name(), device.description(), load_seconds, std::move(hashes)};
    if (outcome.cancelled && exports_.step_aside(input))
      say("The run was stopped, so the earlier files stay; this run's have \"partial\" in their names.");
    exports_.write(result, engine);
    for (const Path& file : exports_.files(input)) {
      if (!exists(file))
        warn({fmt::format("{} cannot say that its pose failed, so it is not written, and any earlier one is removed.",
                          file.string())});
    }
    print_summary(result);
    return outcome.cancelled ? kInterrupted : outcome.all_trusted() ? kDone : kNotTrusted;
  }

 private:
  bool is_demo_;
  CaseOptions source_;
  Exports exports_;
  std::string device_;
  Json settings_;
};

}  // namespace

std::unique_ptr<Command> make_register_command() { return std::make_unique<RegisterCommand>(false); }
std::unique_ptr<Command> make_demo_command() { return std::make_unique<RegisterCommand>(true); }

}  // namespace rayfit::app
