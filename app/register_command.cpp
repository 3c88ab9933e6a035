#include "app/case_options.h"
#include "app/commands.h"
#include "app/terminal.h"
#include "core/io/sample.h"
#include "core/workflow/register_job.h"

namespace rayfit::app {
namespace {

void print_summary(const Result& result) {
  const bool is_in_given_world = result.outcome.is_in_given_world();
  for (std::size_t i = 0; i < result.outcome.objects.size(); ++i) {
    const ObjectOutcome& object = result.outcome.objects[i];
    fmt::print("{}", describe(object, result.loaded.plan.has_value(), is_in_given_world));
    if (const std::optional<Correction> correction = result.correction(i))
      fmt::print("{}\n", fmt::join(correction->lines(), "\n  "));
    if (const std::optional<RelativePose> relative = result.relative(i))
      fmt::print("  {}\n", printable(relative->in_words()));
    if (const std::optional<Rigid>& truth = result.loaded.objects[i].truth; truth && is_in_given_world) {
      const Shape shape = survey_volume(*result.loaded.scene.objects[i].volume, false).shape;
      fmt::print("  error against the case's true pose: {:.3f} mm (mTRE), {:.3f} degrees\n",
                 mean_distance(*truth, object.world_from_volume, shape.points),
                 degrees_between(*truth, object.world_from_volume));
    }
  }
  for (const JointPose& joint : result.joints()) show(joint.in_words());
  fmt::print("Loaded in {:.2f} s and registered in {:.3f} s on {}.\n", result.load_seconds, result.outcome.seconds,
             result.hardware);
}

class RegisterCommand final : public Command {
 public:
  explicit RegisterCommand(bool is_demo) : is_demo_(is_demo) {}

  void declare(Options& options) override {
    if (!is_demo_) source_.declare(options);
    options.add("-o,--output", request_.exports.result, "The result file (JSON)");
    options.add(
        "--overlay", request_.exports.overlay_folder,
        "A folder for each X-ray under the DRR's edges before and after, beside the DRR, and as a checkerboard");
    options.add("--report", request_.exports.report, "One printable page, as .html or .pdf");
    options.add("--export", request_.exports.poses,
                "The poses as .tfm, .tra, .jts, .csv, .dcm (a DICOM Spatial Registration) or .mrb (a 3D Slicer scene); "
                "repeat for more");
    options.add("--bend-field", request_.exports.displacement_field,
                "The deformation as a displacement field (.mha) for ITK and 3D Slicer");
    options.add("--bent-volume", request_.exports.deformed_volume,
                "The deformed CT (.nii.gz), still to be placed by the pose");
    options.flag("--identify", request_.exports.identifies,
                 "Let the report and the exports name the patient and the input files");
    options.flag("--with-doubtful", request_.exports.with_doubtful,
                 "Export doubtful poses as .tfm, .tra and .jts too, which cannot mark them");
    options.add("--labels", request_.exports.label_folder,
                "A folder for the X-rays with the masks and points that are trusted, as model-labelled training data");
    options.add("--metric-images", request_.exports.metric_folder,
                "A folder for the X-ray and the DRR that the metric compared last");
    options.add("--object", request_.objects,
                "Fit only this one, and draw the others in where they stand; repeat for more");
    options.flag("--stay-near", request_.stays_near,
                 "Leave an object at its initial pose if its best fit lies far from that");
    options.device(device_);
    options.settings(settings_);
  }

  ExitStatus run(const std::stop_token& stop) override {
    const Stopwatch clock;
    StartingDevice starting(device_);
    InputCache cache;
    Inputs inputs = read_inputs(with_settings(is_demo_ ? read_case(sample_case()) : source_.read(), settings_), cache);
    Engine& engine = starting.engine();
    inputs.seconds = clock.seconds();
    tell(inputs.loaded);
    source_.warn_if_truth_is_of_another_frame(inputs.input);

    StatusLine status;
    const auto show = [&, names = inputs.input.object_names()](const Step& step) {
      status.show(fmt::format("{}: {}, level {}, score {:.3f}, {:.2f} s", names[step.object], step.stage,
                              step.level + 1, step.score, step.seconds));
    };
    request_.control = {stop, show};
    const Registered done = run_register_job(std::move(inputs), request_, engine);
    const Outcome& outcome = done.outcome;
    status.clear();
    warn({outcome.notes.begin(), outcome.notes.end()});
    warn(done.notices);
    print_summary(done.result());
    const bool are_joints_trusted = std::ranges::all_of(
        done.result().joints(), [](const JointPose& joint) { return joint.verdict == Verdict::trusted; });
    return outcome.cancelled ? kInterrupted : outcome.all_trusted() && are_joints_trusted ? kDone : kNotTrusted;
  }

 private:
  bool is_demo_;
  CaseOptions source_;
  RegisterRequest request_;
  std::string device_;
  Json settings_;
};

}  // namespace

std::unique_ptr<Command> make_register_command() { return std::make_unique<RegisterCommand>(false); }
std::unique_ptr<Command> make_demo_command() { return std::make_unique<RegisterCommand>(true); }

}  // namespace rayfit::app
